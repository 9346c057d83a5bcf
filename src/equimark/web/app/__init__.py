"""The web app behind its pages: the store of projects, their jobs, and the private routes."""
