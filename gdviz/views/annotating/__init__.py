"""The user's annotations on a view: where they lie, their painting, and taking hold of them."""
