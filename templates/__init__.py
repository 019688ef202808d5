"""The shape of generated modules, as Jinja templates."""
