"""Search by meaning: a vector for each post, and the posts whose vectors are close to another."""


def is_available() -> bool:
    return False
