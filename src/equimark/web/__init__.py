"""The HTTP API and the web app, which `equimark serve` runs.

`access` stands in front of everything. `service` has the public routes; `app/` has the web app's private ones, and
`static/` its pages.
"""
