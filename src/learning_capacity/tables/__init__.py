"""Users' own files: tables and learning curves, as people save them."""
