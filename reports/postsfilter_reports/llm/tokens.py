"""Token counts without a tokenizer, which would have to be downloaded. They err on the high side."""

# English takes near 3.9 bytes a token, and Chinese 1.6.
_ASCII_BYTES_PER_TOKEN, _OTHER_BYTES_PER_TOKEN = 3, 1.5


def estimate(text: str) -> int:
    ascii_bytes = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode(errors="replace")) - ascii_bytes
    return int(ascii_bytes / _ASCII_BYTES_PER_TOKEN + other_bytes / _OTHER_BYTES_PER_TOKEN) + 1


def start_of(text: str, tokens: int) -> str:
    start = text[: tokens * _ASCII_BYTES_PER_TOKEN]
    while start and estimate(start) > tokens:
        start = start[: len(start) * 19 // 20]
    return start


def without_middle(text: str, tokens: int) -> str:
    if estimate(text) <= tokens:
        return text
    half = max(tokens // 2 - 8, 1)
    head, tail = start_of(text, half), start_of(text[::-1], half)[::-1]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters omitted …]\n{tail}"


def pack(pieces: list[str], tokens: int) -> list[str]:
    """As few texts as hold every piece in order, none above the size. A piece that is too large is split."""
    texts: list[str] = []
    used = tokens
    for piece in pieces:
        while piece:
            part = start_of(piece, tokens - 1) or piece[0]
            piece, size = piece[len(part) :], estimate(part) + 1
            if used + size > tokens:
                texts.append(part)
                used = size
            else:
                texts[-1] += f"\n\n{part}"
                used += size
    return texts
