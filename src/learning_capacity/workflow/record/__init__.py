"""A record: a folder of finished results, which runs extend and `verify` checks."""
