"""The SHA-256 of files, and what it must be for the parts of the Whispers that we know."""

import hashlib
from functools import cache
from pathlib import Path

#: The hub states a digest only of a whole file, which cannot vouch for a range of it. These are
#: the digests of the parts that `Excerpt` cuts from a whole file, under the digest of that file.
PART_DIGESTS: dict[str, tuple[str, ...]] = {
    # openai/whisper-tiny
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395": (
        "54959e2a4408c82f0771de8a7965832cf136950990dd3848488143bbe8cb198a",
        "74c4cd2c61d5143d6ef40ef2b759b31df5e04ece4ea4f995b6057269a1939021",
        "0b3c6dbf16c59d94111bf4943f642c5716815f8196ad5d85477c5644ff9e0b7a",
        "f7ee8036e29a0b17ab7296f2d13c812af4dfdfefaa2ab07dcbd74ed6d312cdfd",
        "319747ab33d46ec09a4ac3c4f3f66d337ea294506d08d399399d5d4da7de981c",
    ),
    # openai/whisper-base
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b": (
        "ae09622eee7f99cd0ad54132772f7276033a801995ae807646287910ddc76247",
        "ede973f6b58567cd09a9762a5753c3eb2be1a19f7de91679f779c023b426edbb",
        "bbe32cafb90837049f36373fa23e4bb30a52d89e339c4af6012477995e334fcb",
        "3fc4f86482763aa08726114e5dad842a56f69d3174771316db85c500886575fe",
        "393c10b544b861168a37ef4672663fe823bc31cb9fa61ad814c998245946ca9c",
        "9ec7768acd8769a49dd31accadf59cfa656678c4cb371e639d1b6e217b02140e",
        "f0dd18bba0e0456e07884ca8da7a0f9cfffbc759eff5bfe07c845f934f582866",
    ),
    # openai/whisper-small
    "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b": (
        "4c79184e4376707ceb4fca134481e9fda14469e53672a25713412ba35fb3ead3",
        "642df10e0c625830d3f43838f83f4af9fad625da7b2e028cadf05790d58548c1",
        "73bc1ad06513585bf37ce661af3a1471ec680620bb0af0aee7888b8914800edf",
        "77695ff6f20a867ecd7a56d0dd9e4cdd18a88aea32d5681f5b954f1fa6c4ee05",
        "0c1bbad38c172a86fdb153167166f276cc3ae73011d68a4ade119fee7dc63472",
        "75ae1b9d955740191f98ba6aaaee4926599d233730da7c26eb740f19d2e94976",
        "dee4d055432a979162ec3b8af774242ff5cd4d6db971d9279354a6bbb8ca67b0",
        "41cfbeb2e7c533b1d32c280a44277b9c4387331c6e893a26b0d21f91aa112a6b",
        "b878be9795eda0b56ffc767d761f9483a94738ea122c85ba6ffa171b3d4ca6a2",
        "b1aabc8eb6700b98a220ee4b0d4eedf66a19511480fb02fb4f4ed65e864e4759",
        "199ee6ebd225b7f9f17a2b5f5cc60e9c2f0d31273f16fafad3bfa70965c48470",
        "366df6c73ce0cc045da98a3429a862954e43050c756b96533a6471b1a2b135d6",
        "984333e859e6e3cbd4c1e5457cd59cdb35b0f1b3545729756017af3dfce972e3",
    ),
}


def file_digest(path: Path) -> str:
    """A file is read again only if it has changed."""
    return _read_digest(path.absolute(), path.stat().st_ctime_ns)


@cache
def _read_digest(path: Path, _changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
