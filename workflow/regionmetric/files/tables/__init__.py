"""Sheets and tables, as text or workbooks."""
