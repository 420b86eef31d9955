"""The programs inside the images: their versions, their upgrade paths, and their options."""
