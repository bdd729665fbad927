def masked_and(x: bytes, y: bytes) -> dict[str, bytes]:
    return {"z": bytes(a & b for a, b in zip(x, y, strict=True))}
