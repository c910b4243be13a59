"""In Chinese, our own words are Chinese, and everyone else's stay as they are."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from helpers import REPOSITORY

from harness.messages import HOLE, catalogue, from_data, joined, msg, plural, to_data, translated
from harness.reporting.html.labels import LABELS
from harness.reporting.language import in_both
from harness.results.findings import FindingKind
from harness.stored_english import recognised
from harness.text import secrets

SCRIPT = runpy.run_path(str(REPOSITORY / "scripts/catalogue.py"))
THREE_WORDS = re.compile(r"[A-Za-z]+ [A-Za-z]+ [A-Za-z]+")


def holes(template):
    return {hole[0] for hole in HOLE.finditer(template) if hole[1]}


def copy_example(name):
    for folder in (f"agents/{name}", f"cases/{name}"):
        shutil.copytree(REPOSITORY / folder, folder)


def test_every_id_in_the_source_has_a_translation():
    ids = [form for ids in SCRIPT["extracted"]() for form in SCRIPT["forms"](ids)]
    assert len(ids) > 600
    assert [form for form in ids if form not in catalogue("zh")] == [], "run `nox -s messages`, then translate these"
    assert [kind for kind in get_args(FindingKind) if translated(LABELS[f"kind:{kind}"], "zh").isascii()] == []


def test_a_translation_has_the_holes_of_its_id():
    for template, entry in catalogue("zh").items():
        assert holes(entry.translation) == holes(template), template
        assert not re.search("[{}]", HOLE.sub("", template + entry.translation)), template
        assert not (THREE_WORDS.search(template) and entry.translation.isascii()), template


def test_the_catalogue_is_up_to_date_and_keeps_retired_entries():
    old = SCRIPT["read"]()
    assert SCRIPT["updated"](old) == SCRIPT["CATALOGUE"].read_text(encoding="utf-8"), "run `nox -s messages`"
    old.add("no longer said", "不再使用", user_comments=["stored"])
    assert '# stored\n#~ msgid "no longer said"\n#~ msgstr "不再使用"' in SCRIPT["updated"](old)


@pytest.mark.parametrize("theirs", ["passed", "it is empty", "{text} {0} %s", "expected the answer to equal 3"])
def test_what_others_said_stays_as_it_is(theirs):
    assert in_both(msg("answer: {text}", text=theirs)) == (f"answer: {theirs}", f"回答：{theirs}")
    assert in_both(joined(": ", [theirs, msg("failed")]))[1] == f"{theirs}：失败"


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        (
            'expected the answer to contain "answer"; it was "passed; but failed"',
            '回答应包含 "answer"；实际为 "passed; but failed"',
        ),
        ('get_weather came back empty, yet the answer states "22°C"', 'get_weather 返回为空，回答却声称 "22°C"'),
        (
            '"41" is in nothing that the agent had seen; the nearest is 14, in temp; but it may be rounded down',
            "“41”在智能体见过的内容中没有出处；最接近的是 temp 中的 14；不过可能是向下取整",
        ),
        ('"sunny" contradicts the result: sky is rain', "“sunny”与结果矛盾：sky 为 rain"),
        ('expected the reply to ask the user or refuse; it was "refuse"', '回复应当询问用户或拒绝；实际为 "refuse"'),
        ('checks.py:short: it is empty; it was "Hi"', 'checks.py:short：it is empty；实际为 "Hi"'),
        ("Answer is too long", "Answer is too long"),
        ("answer: too long {n}", "answer: too long {n}"),
    ],
)
def test_stored_english_is_recognised(english, chinese):
    assert recognised(english) == english
    assert translated(recognised(english), "zh") == chinese


def test_the_findings_of_an_old_run_file_are_recognised():
    run = json.loads((REPOSITORY / "tests/fixtures/format-1/run.json").read_text(encoding="utf-8"))
    found = [finding["message"] for result in run["results"] for finding in result.get("findings", ())]
    assert found
    assert [text for text in found if translated(recognised(text), "zh") == text] == []


def test_a_message_survives_json():
    inner = joined("; ", [plural("{n:,} case", "{n:,} cases", 1200), recognised("it is empty"), "it is empty"])
    message = msg("unchecked: {reason}", reason=inner)
    read = from_data(json.loads(json.dumps(to_data(message))), recognised)
    assert read == message
    assert translated(read, "zh") == "未检查：1,200 个用例；内容为空；it is empty"


def doubling(levels):
    return {"id": "{a}{a}", "args": {"a": doubling(levels - 1)}} if levels else "x"


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"english": 3},
        {"id": 3, "args": {}},
        {"id": "{a}"},
        {"id": "{a}", "args": {}},
        {"id": "{a}", "args": {"a": []}},
        {"id": "{a:d}", "args": {"a": "x"}},
        {"id": "{a.real}", "args": {"a": 1}},
        {"id": "{a:999999999}", "args": {"a": 1}},
        {"id": ", ", "args": [1, None]},
        doubling(60),
    ],
)
def test_a_damaged_message_says_so(data):
    assert from_data(data) == "(a damaged message)"


def test_a_key_is_gone_from_the_translation_too():
    message = secrets.without_keys(msg("answer: {text}", text="it is hunter2-hunter2"), ["hunter2-hunter2"])
    assert translated(message, "zh") == f"回答：it is {secrets.HIDDEN}"


def test_english_does_not_load_babel():
    copy_example("travel")
    code = """
import sys
from harness.cli import main
from harness.messages import from_data, msg, to_data
from harness.stored_english import recognised

main(["run", "travel@v1", "--lang", "en", "--out", "run.json"])
main(["triage", "run.json", "--lang", "en"])
from_data(to_data(msg("unchecked: {reason}", reason=recognised("it is empty"))), recognised)
print("babel" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.splitlines()[-1] == "False"


@pytest.mark.parametrize(
    ("text", "english", "chinese"),
    [
        ("", "the file is empty", "文件为空"),
        ('[{"id": "a", "input": "b"}，]', "stands where plain punctuation", "此处应为半角标点"),
        ('[{"id": "a"}]', '"input" is required', '缺少 "input"'),
        ('[{"id": "a", "input": "b", "tag": []}]', 'unknown key "tag". Did you', '未知的键 "tag"。是不是想写 "tags"？'),
        ('[{"id": "a", "input": "b", "mocks": 3}]', "should be an object, not 3", "应为对象，而不是 3"),
    ],
)
def test_errors_about_bad_input_follow_the_language(cli, monkeypatch, text, english, chinese):
    copy_example("travel")
    Path("cases/travel/bad.json").write_text(text, encoding="utf-8")
    asked = cli("run", "travel", "--lang", "zh")
    assert asked.code == 2
    assert asked.text.startswith("错误：") and chinese in asked.text
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert cli("run", "travel").text == asked.text
    assert english in cli("run", "travel", "--lang=en").text


def test_bad_usage_is_in_chinese_and_help_is_not(cli, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert cli("rnu").text == '错误：未知命令 "rnu"。是不是想写 "run"？\n'
    assert "应为不小于 1 的整数" in cli("run", "--trials", "0").text
    assert not re.search("[一-鿿]", cli("run", "--help").text)


@pytest.mark.parametrize("command", ["run travel@v1", "gate travel@v1 travel@v2", "triage travel@v1 travel@v2"])
def test_the_terminal_follows_the_locale(cli, monkeypatch, command):
    copy_example("travel")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    ours = re.sub(r'"(?:[^"\\\n]|\\.)*"?|“.*?”|harness .*|（.*?）', "", cli(*command.split()).text)
    assert THREE_WORDS.findall(ours) in ([], ["Tower of London"])
    assert "expected " in cli(*command.split(), "--lang", "en").text
