"""What a result says of the declassified values."""

from collections.abc import Iterator, Sequence

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.judged import Declassified
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.kernel import Kernel


def listing_of(image: Image) -> tuple[Declassified, ...]:
    return image.substitution.listing if image.substitution else ()


def caveats_of(listing: Sequence[Declassified], kernel: Kernel) -> Iterator[Caveat]:
    for text in _texts(listing, kernel):
        yield Caveat(kind=CaveatKind.DECLASSIFIED, text=text)


def _texts(listing: Sequence[Declassified], kernel: Kernel) -> Iterator[str]:
    for found in listing:
        name = " before ".join([found.name, *(() if found.bits else found.sources)])
        if found.passed_by:
            yield (
                f"Paths join at {name}, so it counts only when the code just before it leads "
                "there. Put it right after the value is computed."
            )
        elif not found.has_run:
            yield (
                f"Nothing is declassified as {name}: this call never gets there. A function "
                "must not be inlined, and its name must be right."
            )
    bits = sum(found.bits for found in listing)
    secrets = (argument for argument in kernel.inputs if argument.role == "secret")
    if names := [secret.name for secret in secrets if 0 < 8 * secret.size <= bits]:
        yield (
            f"The {bits:,} declassified bits are enough to determine the secret "
            f"{' or '.join(names)}. The verdict does not cover what can be computed from them."
        )
    if kernel.decrypts and not bits:
        yield (
            "The verdict on the tag is not declassified. A ciphertext is rejected under keys that "
            "vary, so no trace has an accepted message."
        )


def blind_spot_of(image: Image) -> str | None:
    """The verdict on one word of a tag is false in every trace, and no test sees it."""
    for pc in image.substitution.from_unmasked if image.substitution else ():
        return (
            f"{image.locate([pc])[pc]} computes a declassified value from others that seem to be "
            "unmasked already, and that may hold more in cases too rare to test. Combine those "
            "while they are masked, or declassify them too."
        )
    return None
