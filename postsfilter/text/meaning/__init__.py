"""Search by meaning: a vector for each post, and the posts whose vectors are close to another.

`vectors` and `neighbours` import NumPy, so import them only after `require_installed`.
"""

from postsfilter.text.meaning.setup import MeaningError as MeaningError
from postsfilter.text.meaning.setup import is_available as is_available
from postsfilter.text.meaning.setup import is_installed as is_installed
