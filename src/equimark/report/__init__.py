"""Result objects to self-contained HTML pages."""
