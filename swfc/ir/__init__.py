"""The one representation between the frontends and the backend. It knows no workflow language."""
