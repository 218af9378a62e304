"""The JSON Schema has exactly the keys and keywords that the reader takes, and accepts the policies that we show."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import tomli

from harness.paths import ROOT
from support.process import memplace

SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())
NONSENSE = "zzzzzzzzzzzzzzzzzzzzzzzz"  # so far from any word that the reader lists all of its choices


def alternatives(schema):
    """The schema, and all that it refers to for the same value or for the items of a list."""
    yield schema
    if "$ref" in schema and not schema["$ref"].endswith("/numbers"):
        yield from alternatives(SCHEMA["definitions"][schema["$ref"].rpartition("/")[2]])
    for other in [*schema.get("anyOf", []), *schema.get("allOf", []), *filter(None, [schema.get("items")])]:
        yield from alternatives(other)


def members(schema):
    return {key: value for form in alternatives(schema) for key, value in form.get("properties", {}).items()}


def all_keys(schema, path=()):
    yield path, schema
    for key, member in members(schema).items():
        yield from all_keys(member, (*path, key))


KEYS = dict(all_keys(SCHEMA))


def choices_offered(path, value):
    Path("p.toml").write_text(f"{'.'.join(path)} = {value}\n")
    offer = re.search(
        rf'unknown .*"{NONSENSE}"; expected one of: (.*)', memplace("check", "p.toml", status=None).stderr
    )
    return set(offer[1].split(", ")) if offer else set()


@pytest.mark.parametrize("path", KEYS, ids=".".join)
def test_the_reader_and_the_schema_agree(path):
    assert choices_offered((*path, NONSENSE), 1) == set(members(KEYS[path]))
    keywords = {word for form in alternatives(KEYS[path]) for word in form.get("enum", [])}
    if path:
        assert choices_offered(path, f'"{NONSENSE}"') == keywords


def shown_policies():
    for file in [*ROOT.glob("docs/examples/*.toml"), *ROOT.glob("policy/config/stored/*.toml")]:
        yield pytest.param(file.read_text(), id=file.name)
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for text in re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            yield pytest.param(text, id=page.name)


@pytest.mark.parametrize("text", list(shown_policies()))
def test_it_accepts_the_policies_that_we_show(text):
    jsonschema.Draft4Validator(SCHEMA).validate(tomli.loads(text))


@pytest.mark.parametrize(
    "keys", ["plaec = 'pool'", "place = 'pol'", "min_size = -1", "min_size = '-1M'", "nodes = 'x'"]
)
def test_it_refuses_mistakes(keys):
    jsonschema.Draft4Validator.check_schema(SCHEMA)
    assert not jsonschema.Draft4Validator(SCHEMA).is_valid(tomli.loads(f"[[rule]]\n{keys}"))
