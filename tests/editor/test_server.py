import random
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

ROOT = Path(__file__).parents[2]

ADD = """.kernel add
.args a: f32*, sum: f32*
.vgpr i, x
    v_lshlrev_b32 i, 2, local_id_x
    global_load_dword x, i, a
    v_add_f32 x, x, x
    global_store_dword i, x, sum
.end_kernel
"""


def span(item):
    start, end = item["range"]["start"], item["range"]["end"]
    return start["line"], start["character"], end["character"]


def test_an_error_comes_and_goes_as_one_types(client):
    assert client.open(ADD) == []
    client.edit((5, 17), (5, 18), "why")
    [error] = client.receive()["params"]["diagnostics"]
    assert (error["severity"], span(error)) == (1, (5, 17, 20))
    assert "why" in error["message"]
    client.edit((5, 17), (5, 20), "x")
    assert client.receive()["params"]["diagnostics"] == []


def test_a_hazard_is_a_warning_that_points_to_its_cause(client):
    warning = client.open(ADD.replace(".vgpr", ".waits manual\n.vgpr"))[0]
    assert (warning["severity"], span(warning)[0]) == (2, 6)
    assert "s_waitcnt vmcnt(0)" in warning["message"]
    assert span(warning["relatedInformation"][0]["location"])[0] == 5


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_columns_count_utf16_units(client, ending):
    [error] = client.open(f"s_nop 0{ending}/* é𝄞 */ s_nop lost{ending}s_endpgm")
    assert span(error) == (1, 16, 20)
    client.edit((1, 16), (1, 20), "1")
    assert client.messages() == []


def test_an_error_in_a_macro_of_another_file_stands_at_the_call(client, tmp_path):
    (tmp_path / "m.inc").write_bytes(b"// caf\xe9\n.macro twice x\nv_add_f32 \\x, \\x, \\x\n.endm\n")
    [error] = client.open('.include "m.inc"\ntwice s0\ns_endpgm\n')
    assert span(error) == (1, 0, 8)
    assert error["relatedInformation"][0]["location"]["uri"] == client.uri("m.inc")
    assert "// caf" in client.hover('.include "m.inc"\ntw‸ice v0\ns_endpgm\n')


def test_an_open_include_is_seen_through_the_file_that_includes_it(client, tmp_path):
    (tmp_path / "body.inc").write_text("v_mov_b32 x, 0\n")
    assert client.open('.kernel k\n.vgpr x\n.include "body.inc"\n.end_kernel\n') == []
    assert client.open("v_mov_b32 x, 0\n", "body.inc") == []
    client.edit((0, 10), (0, 11), "y", "body.inc")
    assert [span(each) for each in client.messages("body.inc")] == [(0, 10, 11)]
    assert [span(each)[0] for each in client.messages()] == [2]


def test_hover_gives_the_register_that_the_listing_has(client, tmp_path):
    (tmp_path / "add.s").write_text(ADD)
    command = ["gcnkit", "as", "add.s", "-o", "/dev/null", "--listing", "-"]
    listing = subprocess.check_output(command, cwd=tmp_path, text=True)
    register = listing.split("v_add_f32 ")[1].split(",")[0]
    assert f"`x` is `{register}`" in client.hover(ADD.replace("v_add_f32 x", "v_add_f32 ‸x"))


def test_hover_gives_operands_and_inserted_waits(client):
    text = client.hover(ADD.replace("v_add_f32", "v_add‸_f32"))
    assert "- source 0: 1 VGPR, or 1 SGPR, or an inline constant, or a literal\n- source 1: 1 VGPR\n" in text
    assert "s_waitcnt vmcnt(0)  // inserted\nv_add_f32" in text
    assert "It waits for line 5: global_load_dword x, i, a" in text


@pytest.mark.parametrize(("mnemonic", "cycles"), [("v_add_f32", 4), ("v_sqrt_f32", 16)])
def test_hover_gives_the_cost(client, mnemonic, cycles):
    assert f"{cycles} cycles of the vector ALU" in client.hover(f"‸{mnemonic} ")


def test_hover_works_on_a_line_that_is_half_typed(client):
    assert "- result: 1 SGPR" in client.hover(ADD.replace("v_add_f32 x, x, x", "s_add‸_u32 "))
    assert "also writes: SCC" in client.hover(ADD.replace("v_add_f32 x, x, x", "s_add‸_u32 "))


def test_hover_shows_each_value_of_a_repetition_and_the_code_of_a_call(client):
    source = ".macro nap\nn = n + 1\ns_sleep n\n.endm\nn = 9\nnap\nnap\ns_endpgm\n"
    assert "`n` is in turn 10 (0xa), 11 (0xb)" in client.hover(source.replace("s_sleep n", "s_sleep ‸n"))
    assert client.hover(source.replace("nap\ns_end", "‸nap\ns_end")).endswith("```gcn\ns_sleep 11\n```")


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (".kernel k\n.vgpr y, x\n.scope\n.vgpr x\nv_mov_b32 ‸x, 0\n.end_scope\n.end_kernel", (3, 6, 7)),
        (".kernel k\n.vgpr y, x\n.scope\n.vgpr x\n.end_scope\nv_mov_b32 x‸, 0\n.end_kernel", (1, 9, 10)),
        (".kernel j\ndone:\n.end_kernel\n.kernel k\ns_branch do‸ne\n  done:\n.end_kernel", (5, 2, 6)),
        ("s_nop ‸later\nlater = 3\ns_endpgm", (1, 0, 5)),
        ("1: s_nop 0\ns_branch 1‸f\n1: s_endpgm", (2, 0, 11)),
        (".kernel k\n.vgpr f\ncall ‸f f\n.end_kernel\n.func f x\n.end_func", (4, 6, 7)),
        (".kernel k\n.vgpr f\ncall f ‸f\n.end_kernel\n.func f x\n.end_func", (1, 6, 7)),
        (".func f x\nv_mov_b32 ‸x, 0\n.end_func\n.kernel k\n.vgpr x\ncall f x\n.end_kernel", (0, 8, 9)),
        ("n = 1\n.func f\ns_nop ‸n\n.end_func\n.kernel k\ncall f\n.end_kernel", (0, 0, 1)),
        ("i = 1\n.for i, 0, 2\ns_nop ‸i\n.end_for", (1, 5, 6)),
        ("m = 1\n.macro m\n.endm\n‸m", (1, 7, 8)),
        (".kernel k\n.args n: u32\nnot an instruction\ns_mov_b32 m0, ‸n\n", (1, 6, 7)),
    ],
)
def test_definition(client, source, place):
    assert [span(each) for each in client.ask("definition", source)] == [place]


def test_a_name_that_a_macro_was_given_is_defined_at_the_call(client):
    source = """.include "gcnkit/matrix.inc"
.kernel k
.vgpr row[4]
alias_part name, row, 1, 2
v_mov_b32 na‸me[0], 0
.end_kernel"""
    assert [span(each)[:2] for each in client.ask("definition", source)] == [(3, 11)]
    assert "alias_part name" in client.hover(source)


def test_hover_on_a_parameter_where_it_is_declared(client):
    source = ".set x, 9\n.func f ‸x\nv_mov_b32 x, 0\n.end_func\n.kernel k\n.vgpr y\ncall f y\n.end_kernel"
    assert client.hover(source).startswith("`x` is `v")


def test_definition_opens_a_built_in_file(client):
    [found] = client.ask("definition", '.include "gcnkit/barrier.inc"\n.kernel k\ngrid_barrier‸_init\n.end_kernel')
    lines = Path(unquote(urlparse(found["uri"]).path)).read_text().splitlines()
    assert lines[span(found)[0]].startswith(".macro grid_barrier_init")


def test_completion_is_for_the_target(start):
    typed = ".kernel k\nv_m‸\n.end_kernel"
    assert "v_mfma_f32_16x16x16_f16" in start("-mcpu=gfx942").complete(typed)
    client = start()
    assert {"v_mov_b32", "v_mad_f32"} <= client.complete(typed)
    assert not any("mfma" in each for each in client.complete(typed))
    assert "v_mfma_f32_16x16x16f16" in client.complete("// gcnkit as k.s -mcpu=gfx90a\n" + typed)
    assert "v_mfma_f32_16x16x16f16" in start("-mcpu=gfx942").complete('.amdgcn_target "gfx90a"\n' + typed)


def test_completion_has_translations_only_in_the_short_form(start):
    client = start("-mcpu=gfx803")
    assert "global_load_dword" in client.complete(".kernel k\nglobal_‸\n.end_kernel")
    assert "v_pk_add_f16" not in client.complete(".kernel k\nv_p‸\n.end_kernel")
    assert client.complete("global_‸") == set()


def test_completion_offers_what_is_in_scope(client):
    source = ".kernel k\n.vgpr total\n.scope\n.vgpr temporary\n{}\n.end_scope\n{}\n.end_kernel"
    assert client.complete(source.format("v_mov_b32 t‸", "")) == {"total", "temporary"}
    assert client.complete(source.format("", "v_mov_b32 t‸")) == {"total"}
    assert client.complete(source.format("", ".end_k‸")) == {".end_kernel"}
    assert client.complete(source.format("call t‸", "") + "\n.func twice x\n.end_func") == {"twice"}
    assert "gcnkit/barrier.inc" in client.complete('.include "gcnkit/‸')


def test_outline(client):
    symbols = client.ask("documentSymbol", ".macro m\n.endm\n.kernel k\nagain: s_branch again\n.end_kernel")
    assert [each["name"] for each in symbols] == ["m", "k", "again"]


def test_a_source_that_never_ends_is_refused(client):
    assert "expands to more" in client.open(".rept 9000000\ns_nop 0\n.endr\n")[0]["message"]
    assert "nest" in client.open(".macro m\nm\n.endm\nm\n")[0]["message"]


def test_it_survives_any_half_typed_text(client):
    generator = random.Random(1)
    sources = [path.read_text() for path in sorted([*ROOT.glob("kernels/*.s"), *ROOT.glob("tests/fuzz/seeds/*.s")])]
    for _ in range(150):
        text = generator.choice(sources)
        at = generator.randrange(len(text))
        junk = generator.choice(["", "", '"', "/*", "\\", "[", "é", "\0", "\n.macro m\n", "\n.if ", "\n.rept 3\n"])
        client.open(text[:at] + junk + "‸" + text[at + generator.choice([0, 1, 9, 200, len(text)]) :])
        for question in "hover", "definition", "completion":
            client.ask(question)
    client.cursor = {"line": 10**6, "character": 10**6}
    assert client.ask("hover") is None
    assert client.open(ADD) == []
