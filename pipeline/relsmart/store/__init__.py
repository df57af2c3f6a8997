"""A results folder, on a disk or on S3."""
