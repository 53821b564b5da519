"""Estimates token counts, erring on the high side, and cuts text to fit. A tokenizer would have to be downloaded."""

# English takes near 3.9 bytes a token, and Chinese 1.6.
_ASCII_BYTES_PER_TOKEN, _OTHER_BYTES_PER_TOKEN = 3, 1.5


def estimate(text: str) -> int:
    ascii_bytes = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode(errors="replace")) - ascii_bytes
    return int(ascii_bytes / _ASCII_BYTES_PER_TOKEN + other_bytes / _OTHER_BYTES_PER_TOKEN) + 1


def truncate(text: str, max_tokens: int) -> str:
    start = text[: max_tokens * _ASCII_BYTES_PER_TOKEN]
    while start and estimate(start) > max_tokens:
        start = start[: len(start) * 19 // 20]
    return start


def truncate_middle(text: str, max_tokens: int) -> str:
    if estimate(text) <= max_tokens:
        return text
    half_tokens = max(max_tokens // 2 - 8, 1)
    head, tail = truncate(text, half_tokens), truncate(text[::-1], half_tokens)[::-1]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters omitted …]\n{tail}"


def pack(pieces: list[str], max_tokens: int) -> list[str]:
    """Join the pieces, in order, into as few texts of at most `max_tokens` as possible. A larger piece is split."""
    texts: list[str] = []
    used = max_tokens
    for piece in pieces:
        while piece:
            part = truncate(piece, max_tokens - 1) or piece[0]
            piece = piece[len(part) :]
            size = estimate(part) + 1
            if used + size > max_tokens:
                texts.append(part)
                used = size
            else:
                texts[-1] += f"\n\n{part}"
                used += size
    return texts
