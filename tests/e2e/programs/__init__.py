"""The programs that tests profile. They are valid on every supported Python."""
