"""What commands show: lines, tables, plots and the live view."""
