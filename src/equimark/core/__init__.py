"""The types that every layer shares. Nothing is re-exported, so importing `core.errors` loads no pandas."""
