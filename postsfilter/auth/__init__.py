"""Who is calling over HTTP: API tokens, access to the site, and rate limits."""

from postsfilter.auth.rate_limits import REQUESTS, RateLimited, get_client_id
from postsfilter.auth.tokens import find_token, read_key
