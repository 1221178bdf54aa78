"""Sheets: bytes → cells → the header and its roles → a listing."""
