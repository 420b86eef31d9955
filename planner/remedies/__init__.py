"""The steps that several rules give: protecting data, making an object again, migrating."""
