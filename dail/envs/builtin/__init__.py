"""The robots that dail ships."""
