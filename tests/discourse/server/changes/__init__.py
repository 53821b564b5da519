"""The methods of `Forum` that change it, and send the webhooks that Discourse would.

They check no permissions or limits: the routes do. A user, group or tag is given by id or by name, all else by id.
"""
