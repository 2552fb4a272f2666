import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.cluster.logs import LINE_LIMIT, distil
from agents.cluster.redaction import Redactor, redact

SECRET = "made-up-7Qx2"


@pytest.mark.parametrize(
    "form",
    [
        "password=$",
        "DB_PASSWORD=ab&$",
        "\npassword: correct horse $\n",
        "DB_PASSWORD: $",
        '{"apiKey": "$"}',
        '{\\"token\\":\\"$\\"}',
        "password => '$ and more'",
        "postgres://shop:$@db/x",
        "redis://:$@cache:6379",
        "shop:$@tcp(db:3306)/x",
        "https://a.test/x?access_token=$&y=1",
        "Authorization: Bearer $",
        "--client-secret $",
        "mysql -u root -p$",
        "curl -u ana:$ a.test",
        "the password is $",
        "<password>$</password>",
        "- name: API_TOKEN\n  value: $",
        "spring.datasource.password=$",
        "secret_key_base: |\n  $",
        "-----BEGIN RSA PRIVATE KEY-----\n$\n-----END RSA PRIVATE KEY-----",
        "xoxb-$",
        "glpat-$aaaaaaaa",
        "hooks.slack.com/services/T0/B0/7Qx2",
        "7Qx2Lm4Zr8Kp1Vb6Nc3Ws9",
    ],
)
def test_hidden(form):
    assert "7Qx2" not in redact(f"before {form.replace('$', SECRET)} after")


@pytest.mark.parametrize(
    "text",
    [
        "FATAL password authentication failed for user payouts",
        'secret "gateway-tls" not found',
        "secretName: gateway-tls",
        "set image web registry.example/auth-api:1.4",
        "password=$DB_PASSWORD token=${token}",
        "cannot fetch token: connection refused",
        "pod checkout-844bff764c-8p86l, "
        "registry.test/app@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "org.springframework.beans.factory.UnsatisfiedDependencyException in S3ClientV2Factory",
        "requiredDuringSchedulingIgnoredDuringExecution",
    ],
)
def test_left_alone(text):
    assert redact(text) == text


def test_a_secret_seen_by_name_is_hidden_where_it_is_bare():
    redactor = Redactor()
    redactor.object({"env": [{"name": "PSP_KEY", "value": SECRET}]})
    assert redactor.text(f"sending {SECRET}") == "sending [redacted]"


def test_a_secret_is_hidden_before_its_name_under_its_name_and_behind_a_dollar():
    obj = {"args": ["admin", SECRET], "env": [{"name": "DB_PASSWORD", "value": SECRET}]}
    obj |= {"password": {"value": "other-7Qx2", "secretName": "db"}, "token": "$uper7Qx2"}
    assert "7Qx2" not in str(clean := Redactor().whole(obj, free_form=True)) and clean["password"]["secretName"] == "db"


def test_last_applied_and_custom_fields_are_covered():
    obj = {
        "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}},
        "spec": {"adminPassword": SECRET},
    }
    assert SECRET not in str(Redactor().object(obj, free_form=True))


@given(
    st.binary()
    | st.lists(
        st.sampled_from([b"{", b'{"msg":', b'"level":', b"[]", b"}", b"\n", b"ERROR ", b"\xff", b"1", b"\x1b[31m"])
    ).map(b"".join)
)
def test_any_bytes_can_be_distilled(raw):
    digest = distil(raw, False, redact)
    assert len(digest["errors"]) <= 3 and len(digest["tail"]) <= 4


def test_a_long_line_is_cut_without_exposing_half_a_secret():
    line = b"ERROR " + b"x " * (LINE_LIMIT // 2 - 15) + b"postgres://shop:made-up-7Qx2-and-longer@db " + b"y" * 2**20
    (error,) = distil(line, False, redact)["errors"]
    assert len(error) < LINE_LIMIT + 50 and "made-up" not in error


@pytest.mark.parametrize(
    ("log", "matters"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py", line 1\n    raise KeyError(x)\n'
            "KeyError: 'REGION'\nINFO bye",
            "KeyError: 'REGION'",
        ),
        (
            "panic: runtime error: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:9 +0x1\n"
            "exit status 2",
            "panic: runtime error: nil map",
        ),
        (
            '{"level":50,"msg":"boot failed","err":{"message":"no region"}}\n{"level":30,"msg":"error budget ok"}',
            "ERROR boot failed: no region",
        ),
        ("2027-01-01T00:00:00Z \x1b[31mERROR\x1b[0m disk full\r\nFATAL exiting", "ERROR disk full"),
    ],
)
def test_the_line_that_matters(log, matters):
    assert distil(log.encode(), False, redact)["errors"][0] == matters
