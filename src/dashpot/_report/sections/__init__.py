"""The sections of a report, each with its verdict if it has one."""
