"""Where work is done, and how a stopped job goes on."""
