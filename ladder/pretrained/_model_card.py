"""The licence that a network's model card, its `README.md`, names in its YAML header."""

from pathlib import Path


def licence_in(card: Path) -> str | None:
    """Return the licence's name, with its link if the card has one."""
    from huggingface_hub import metadata_load

    try:
        header = metadata_load(card) or {}
    # A malformed card must not make the network unusable, whatever error the parser raises.
    except Exception:
        return None
    names = header.get("license_name") or header.get("license")
    if not names:
        return None
    name = ", ".join(map(str, names)) if isinstance(names, list) else str(names)
    return f"{name} ({link})" if (link := header.get("license_link")) else name
