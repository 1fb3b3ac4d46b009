"""Random edits of files in many styles, and random texts in every kind of field."""

import difflib
import random
import re
import tomllib

import pytest

from aurora_hosting.designer.editing import edit_pipeline
from aurora_hosting.designer.edits import AddStep, NeedEdit, RenameStep, SetField, StepEdit
from aurora_hosting.designer.forms import PIPELINE, forms
from aurora_hosting.designer.palette import RECIPES
from aurora_hosting.designer.toml.data import MISSING, is_same, load, with_value
from aurora_hosting.designer.toml.document import Document
from aurora_hosting.designer.toml.spelling import lines_for
from aurora_hosting.errors import InputError

PIECES = [
    *("a", "b c", "7", "-3", "007", "3.10", "1e3", "true", "yes", "null", "NaN", "é", "日本", "😀"),
    *(" ", "\t", "\n", "\n", "=", "=", ",", ";", "#", "\\", '"', "'", "'''", '"""', "[", "]", "{}"),
    *("secret:", "secret:db", "{{day}}", "{{steps.a.result}}", '["x", 1]', '{"k": [true]}'),
    *(r"C:\jobs\new", "\x1b", "\x7f", "\u2028", "\r", "K=v\n", '"\\ud800"', "{{params.x}}"),
]


def some_text(chance):
    return "".join(chance.choices(PIECES, k=chance.randint(1, 5)))


def some_value(chance, depth=0):
    kind = chance.randrange(6 if depth < 3 else 3)
    if kind < 3:
        return [some_text(chance), chance.randint(0, 3), chance.random() < 0.5][kind]
    if kind < 5:
        return [some_value(chance, depth + 2) for _ in range(chance.randint(0, 4))]
    names = chance.sample(["x", "y", "z", "a.b", "é"], chance.randint(0, 3))
    return {name: some_value(chance, depth + 1) for name in names}


def handwritten(chance):
    """Return a pipeline's file in a random style. Each comment names the step that owns it."""
    names = ["a", "b", "c", "d"]

    def spelled(name):
        return chance.choice([name, name, f'"{name}"', f"'{name}'"])

    def pairs(name):
        earlier = [f'"{other}"' for other in names[: names.index(name)] if chance.random() < 0.6]
        lists = ["[{}]", "[ {} ]", "[{},]", "[\n  {}\n]", f"[ # {name}: open\n\t{{}},\n]"]
        found = [("run", f"'{name}.py'"), ("retries", "0x2"), ("timeout", '"5m"')]
        found += [("args", '["{{steps.a.result}}", 1.50, true,\n  """x\n# y\n"""]')]
        found += [("outputs", f'[\n  "p", # {name}: p\n  # {name}: between\n  "q"\n]')]
        if earlier:
            joint = chance.choice([", ", ",", ",\n  ", "\n  , "])
            found.append(("needs", chance.choice(lists).format(joint.join(earlier))))
        found += chance.choice([[], [("env", '{ A = "1", B = 2 }')], [("env.A", '"1"')]])
        return [found[0], *(one for one in found[1:] if chance.random() < 0.6)]

    top = chance.choice(
        ["", "# top: note\n\n", 'cron = "0 6 * * *"  # top: cron\n', "retries=1\n\n"]
    )
    style, lines, late = chance.choice(["headers"] * 3 + ["inline", "dotted", "one"]), [], []
    if style == "one":
        tables = (f"{n} = {{{', '.join(map(' = '.join, pairs(n)))}}}" for n in names)
        return f"{top}steps = {{ {', '.join(tables)} }}\n"
    is_under = style != "headers" and chance.random() < 0.5
    lines += ["[steps]"] * is_under
    for name in names:
        own, indent = pairs(name), chance.choice(["", "", "  "])
        key = ("" if is_under else "steps.") + spelled(name)
        lines += [*[""] * chance.randint(0, 2), *[f"# {name}: above"] * chance.randint(0, 1)]
        if style == "inline":
            lines.append(f"{key} = {{ {', '.join(map(' = '.join, own))} }} # {name}: beside")
        elif style == "dotted":
            lines += [f"{key}.{field} = {text}" for field, text in own]
        else:
            lines.append(f"{indent}[ {key} ]" if indent else f"[{key}] # {name}: header")
            lines += [f"{indent}{field}  = {text}" for field, text in own]
            if chance.random() < 0.4:
                table = [f"[{key}.secret_env]", f'PW = "db" # {name}: secret']
                if (place := chance.randrange(3)) == 2:
                    lines[-len(own) - 1 : -len(own) - 1] = table
                else:
                    (lines, late)[place].extend(["", *table])
    late += ["", "[[triggers]]", 'after = "x"'] * chance.randint(0, 1)
    return top + "\n".join([*lines, *late]) + chance.choice(["\n", "\n", "", "\n\n# top: end\n"])


def some_edit(chance, outline):
    if not outline.steps or chance.random() < 0.1:
        needs = [step.name for step in outline.steps if chance.random() < 0.3]
        return AddStep(kind=chance.choice(list(RECIPES)), needs=needs)
    step, other = chance.choice(outline.steps), chance.choice(outline.steps)
    text = chance.choice(["", some_text(chance), "A=2\nB=2", "p\nr\nq", "q"])
    top = chance.choice([*forms()[PIPELINE], "triggers", "cron"])
    filled = chance.choice([*step.texts, "env"])
    return chance.choice(
        [
            SetField(field=top, text=chance.choice(["once", "cron"]) if top == "mode" else text),
            SetField(step=step.name, field=chance.choice(list(forms()[step.form])), text=text),
            SetField(step=step.name, field=filled, text=text),
            SetField(step=step.name, field=filled, text=text),
            RenameStep(step=step.name, to=f"n{chance.randrange(10**6)}{chance.choice('xé')}"),
            StepEdit(op=chance.choice(["duplicate", "delete"]), step=step.name),
            NeedEdit(op="connect", step=step.name, need=other.name),
            NeedEdit(op="disconnect", step=step.name, need=other.name),
        ]
    )


def applied(text, edit):
    try:
        return edit_pipeline(text, [edit], [], "pipeline.toml")
    except InputError as error:
        if not re.search("cycle|itself", str(error)):
            pytest.fail(f"{error}\n{edit}\n{text}")
        return edit_pipeline(text, [], [], "pipeline.toml")


def test_an_edit_of_a_handwritten_file_changes_nothing_else():
    for seed in range(100):
        chance = random.Random(seed)
        text = handwritten(chance).replace("\n", ending := chance.choice(["\n", "\n", "\r\n"]))
        outline = edit_pipeline(text, [], [], "pipeline.toml").outline
        assert not outline.error, text
        owners = {name: name for name in "abcd"}
        for _ in range(6):
            edit = some_edit(chance, outline)
            edited = applied(text, edit)
            about = f"seed {seed}: {edit}\n{text}\n--- became ---\n{edited.text}"
            touched = {getattr(edit, "step", None) or "top"}
            if isinstance(edit, RenameStep) or getattr(edit, "op", "") == "delete":
                touched |= {s.name for s in outline.steps if edit.step in s.needs}
                touched |= {s.name for s in outline.steps if "{{steps." in str(s.texts)}
            before, after = (tomllib.loads(one).get("steps", {}) for one in (text, edited.text))
            assert all(after[name] == before[name] for name in before.keys() - touched), about
            for comment in re.findall(r"# (\w+): (\w+)", text):
                if owners.get(comment[0], "top") not in touched or edit.op == "rename":
                    assert "# {}: {}".format(*comment) in edited.text, about
            if edit.op in ("add", "duplicate") and "steps = {" not in text:
                changes = difflib.ndiff(text.splitlines(), edited.text.splitlines())
                assert not [line for line in changes if line[0] == "-" and line[2:]], about
            assert ending == "\n" or not re.search("(?<!\r)\n", edited.text), about
            if isinstance(edit, RenameStep):
                owners = {k: edit.to if v == edit.step else v for k, v in owners.items()}
            text, outline = edited.text, edited.outline
            if "\n" not in text:
                break


def test_a_file_that_only_edits_have_built_is_tidy():
    for seed in range(30):
        chance = random.Random(seed)
        edited = edit_pipeline("", [], [], "pipeline.toml")
        for _ in range(15):
            edit = some_edit(chance, edited.outline)
            edited = applied(edited.text, edit)
            text = re.sub(r"(?s)'''\n.*?'{3,5}|\"\"\"\n(\\.|[^\\])*?\"{3,5}", "''", edited.text)
            blocks = text.removesuffix("\n").split("\n\n") if text else []
            for block in blocks[len(blocks) - len(edited.outline.steps) :]:
                header, first, *others = block.split("\n")
                assert re.fullmatch(r"\[steps\.\S+\]", header), (seed, edit, text)
                assert re.match("(run|command|workflow|action|approve|sleep) = ", first), text
                assert all(line and line[0] != "[" for line in others), (seed, edit, text)
            assert len(blocks) - len(edited.outline.steps) in (0, 1), (seed, edit, text)
            assert all(block.strip("\n") == block != "" for block in blocks), (seed, edit, text)


def test_any_values_can_replace_those_of_a_file():
    for seed in range(200):
        chance = random.Random(seed)
        document = Document(handwritten(chance), ("steps",))
        for _ in range(3):
            wanted = document.data
            for _ in range(chance.randint(1, 3)):
                key, inside = (), wanted
                while isinstance(inside, dict) and (len(key) < 1 or chance.random() < 0.8):
                    key += (name := chance.choice([*inside, *inside, "x"]),)
                    inside = inside.get(name)
                value = chance.choice([MISSING, some_value(chance)])
                if isinstance(inside, list) and chance.random() < 0.7:
                    value = [one for one in inside if chance.random() < 0.7]
                    value.insert(chance.randint(0, len(value)), some_value(chance))
                wanted = with_value(wanted, key, value)
            try:
                document = document.with_data(wanted)
            except InputError:
                pytest.fail(f"seed {seed}:\n{document.text}\n{wanted}")
            found = tomllib.loads(document.text)
            assert {"steps": {}, **found} == {"steps": {}, **wanted}


NOTATIONS = {slot.notation: name for form in forms().values() for name, slot in form.items()}


def test_a_text_keeps_its_value_through_the_file_and_the_form():
    chance = random.Random(1)
    for notation, field in NOTATIONS.items():
        for _ in range(150):
            if not (text := some_text(chance)).strip():
                continue
            value = notation.value(text, MISSING)
            stored = load("".join(lines_for(("key",), value)))["key"]
            assert is_same(stored, value), (field, text)
            shown = notation.text(stored)
            again = notation.value(shown, stored)
            assert is_same(again, value), (field, text, shown)
            # Only blanks, quotes and separators may differ from what was typed.
            words = (re.findall("[^\\W_]+", one) for one in (text, shown))
            assert "\\" in text + shown or "true" in text or next(words) == next(words), (
                field,
                text,
            )
