"""The way out: files and folders that are whole or absent, and replace nothing that matters."""
