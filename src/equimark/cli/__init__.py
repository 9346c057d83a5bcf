"""The command line. Commands parse, call the library and show; they import it only when they run."""
