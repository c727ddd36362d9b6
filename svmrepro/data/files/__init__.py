"""A user's own data file, read as it comes."""

from svmrepro.data.files.loading import load_file, read_columns, read_features

__all__ = ["load_file", "read_columns", "read_features"]
