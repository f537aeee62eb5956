"""Cells and columns of delimited text and workbooks."""
