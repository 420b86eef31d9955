"""The rules, in families that do not import each other. Each is a pure function of an Analysis."""
