from web.api.strict_json import StrictJson


def test_control_characters_are_dropped_at_every_depth():
    body = rb'{"a\u0000": ["x\u000by", {"reason": "one\ntwo\u0000"}, [["\u0007z"]], 1]}'
    assert StrictJson.loads(body) == {"a": ["x y", {"reason": "one\ntwo"}, [["z"]], 1]}
