"""Many systems under many records, and the folder that keeps the finished cases."""
