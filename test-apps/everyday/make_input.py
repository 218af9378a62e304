"""Writes an input for one of the everyday programs to the current folder: make_input.py KIND SIZE.

The same arguments always give the same files.
"""

import itertools
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

chance = random.Random(1)


def mutated(sequence: str, alphabet: str, share: float) -> str:
    letters = list(sequence)
    for position in chance.sample(range(len(letters)), int(share * len(letters))):
        letters[position] = chance.choice(alphabet)
    return "".join(letters)


def write_fasta(name: str, sequences: list[str]) -> None:
    Path(name).write_text("".join(f">s{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))


def genome(bases: int) -> None:
    """A reference, and short and long reads from it with errors."""
    reference = "".join(chance.choices("ACGT", k=bases))
    write_fasta("genome.fa", [reference])
    for name, count, length, errors in [("short.fa", 15000, 150, 0.02), ("long.fa", 400, 5000, 0.08)]:
        starts = (chance.randrange(bases - length) for _ in range(count))
        write_fasta(name, [mutated(reference[start : start + length], "ACGT", errors) for start in starts])


def proteins(count: int) -> None:
    """A query, and a database in which every 500th sequence is its relative."""
    acids = "ACDEFGHIKLMNPQRSTVWY"
    query = "".join(chance.choices(acids, k=900))
    write_fasta("query.fa", [query])
    write_fasta(
        "proteins.fa",
        ["".join(chance.choices(acids, k=400)) if n % 500 else mutated(query, acids, 0.5) for n in range(count)],
    )


def sentences() -> Iterator[str]:
    vocabulary = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 10))) for _ in range(60000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    while True:
        yield " ".join(chance.choices(vocabulary, cum_weights=weights, k=12))


def text(lines: int) -> None:
    """Words whose frequencies follow Zipf's law."""
    Path("text.txt").write_text("\n".join(itertools.islice(sentences(), lines)) + "\n")


def section(source: Iterator[str]) -> str:
    title, first, second, item, code = itertools.islice(source, 5)
    table = "| a | b |\n|---|---|\n| 1 | 2 |"
    return (
        f"## {title}\n\n{first} *{second}*.\n\n- {item}\n\n```c\nint main(void) {{ /* {code} */ }}\n```\n\n{table}\n\n"
    )


def book(sections: int) -> None:
    source = sentences()
    Path("book.md").write_text("".join(section(source) for _ in range(sections)))


def site(pages: int) -> None:
    """A web site for Hugo. Its home page quotes every other page."""
    source = sentences()
    for folder in ("content", "layouts/_default"):
        Path(folder).mkdir(parents=True)
    Path("config.toml").write_text('disableKinds = ["taxonomy", "term", "RSS", "sitemap"]\n')
    Path("layouts/_default/single.html").write_text("{{ .TableOfContents }}{{ .Content }}\n")
    Path("layouts/index.html").write_text("{{ range .Site.RegularPages }}{{ .Content }}{{ end }}\n")
    for page in range(pages):
        Path(f"content/{page}.md").write_text(
            f"---\ntitle: p{page}\n---\n" + "".join(section(source) for _ in range(8))
        )


def water(molecules: int) -> None:
    """A cluster of water molecules for MOPAC."""
    lines = ["PM7 1SCF GRADIENTS THREADS=1", "water", ""]
    for corner in itertools.islice(itertools.product(range(8), range(4), range(4)), molecules):
        x, y, z = (3.1 * step + chance.uniform(-0.1, 0.1) for step in corner)
        atoms = [("O", x, y), ("H", x + 0.96, y), ("H", x - 0.24, y + 0.93)]
        lines += [f"{element} {a:.4f} {b:.4f} {z:.4f}" for element, a, b in atoms]
    Path("water.mop").write_text("\n".join(lines) + "\n")


def beam(width: int) -> None:
    """A steel beam of bricks for CalculiX, held at one end and pulled sideways at the other."""
    length, side = 6 * width, width + 1

    def node(x: int, y: int, z: int) -> int:
        return (x * side + y) * side + z + 1

    lines = ["*NODE, NSET=NALL"]
    lines += [
        f"{node(*at)}, {at[0]}, {at[1]}, {at[2]}" for at in itertools.product(range(length + 1), *[range(side)] * 2)
    ]
    lines += ["*ELEMENT, TYPE=C3D8, ELSET=EALL"]
    for x, y, z in itertools.product(range(length), range(width), range(width)):
        corners = [node(x + i, y + j, z + k) for k in (0, 1) for i, j in [(0, 0), (1, 0), (1, 1), (0, 1)]]
        lines += [", ".join(map(str, [node(x, y, z), *corners]))]
    for name, x in [("HELD", 0), ("TIP", length)]:
        lines += [f"*NSET, NSET={name}, GENERATE", f"{node(x, 0, 0)}, {node(x, width, width)}"]
    lines += ["*BOUNDARY", "HELD, 1, 3", "*MATERIAL, NAME=STEEL", "*ELASTIC", "210000, 0.3"]
    lines += ["*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL", "*STEP", "*STATIC", "*CLOAD", "TIP, 2, 1.0"]
    lines += ["*NODE PRINT, NSET=NALL", "U", "*END STEP"]
    Path("beam.inp").write_text("\n".join(lines) + "\n")


KINDS: list[Callable[[int], None]] = [genome, proteins, text, book, site, water, beam]
{kind.__name__: kind for kind in KINDS}[sys.argv[1]](int(sys.argv[2]))
