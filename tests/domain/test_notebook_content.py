import pytest

from memsteward.features.notebooks.detection import find_personal_data, has_code

CODE = [
    "Use this:\n```python\nprint(1)\n```",
    "Use this: ```py\r\nprint(1)\r\n```",
    "~~~\nmake test\n~~~",
    "```\nnever closed",
    "def total(items):\n    result = sum(items)\n    return result",
    "function f(a) {\n  g(a);\n}",
    "@@ -1,2 +1,2 @@\n-old\n+new",
    'Traceback (most recent call last):\n  File "x.py", line 1',
    "SELECT id\nFROM users\nWHERE active",
]
PERSONAL = {
    "an e-mail address": [
        "Ask ada@example.com.",
        "ada.l+work@mail.example.co.uk: she knows",
        "<mailto:ada@example.org>",
        "`zoë@exämple.de`",
        "連絡先はtaro@example.jpです",
        "ada@163.com",
    ],
    "a phone number": [
        "Call +44 20 7946 0958",
        "+14155550132",
        "+1 (415) 555-0132.",
        "(415) 555-0132",
        "on 415-555-0132, after six",
        "415.555.0132",
        "020 7946 0958",
        "07700 900123",
        "06 12 34 56 78",
        "電話は090-1234-5678です",
        "phone: 4155550132",
    ],
    "a payment card number": ["4111 1111 1111 1111", "378282246310005"],
    "a bank account number": ["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000"],
    "a social security number": ["SSN 078-05-1120"],
}
HARMLESS = [
    "Pinned 1.24.3, 10.0.19045.3803 and v2.0.0-rc.1+20260131090000",
    "react@18.2.0, @types/node@latest, actions/checkout@v4, pkg@1.0.0-beta.rc and image@sha256:0a1b2c",
    "Fixed in 3d9c47f, then 4155550132ab90c1d2e3f4a5b6c7d8e9f0a1b2c3",
    "550e8400-e29b-41d4-a716-446655440000 and 00000000-0000-4000-8000-123456789012",
    "Due 2026-01-31, 01-02-2026, 31.01.2026 or 2026-01-31T09:00:00+01:00; 2026-01-05 0930 1200",
    "The mobile 2026-01-31 10:00 build",
    "See src/billing/retry.py:120-145, C:\\work\\a.txt and assets/logo@2x.png",
    "Use `retry_with_jitter()` and `Config.timeout = 5`, not ```eval```",
    "Clone git@github.com:acme/billing.git or ssh://deploy@git.example.com/acme/billing",
    "ssh -p 2222 deploy@bastion.example.com, then scp x ops@db.example.com:/tmp",
    "Restart worker@blue.service as runner@acme.iam.gserviceaccount.com",
    "Hosts 192.168.100.1234, 10.0.0.1:8080, 203.120.113.25 and ports 8000-8100",
    "Account 123456789012, run 9876543210, at 1800000000000 ms, 1 234 567 890 rows, +1500 lines",
    "Sizes 256 512 1024, mode 0600 0644, CVE-2024-12345, ISBN 978-3-16-148410-0, order 4111111111111112",
    "@ada reviews; ask the on-call lead in #billing (PAY-1234)",
    "Three options:\n- keep retry(n)\n- drop it;\n- use a queue {later}\nif in doubt:\nask the lead",
    "Markdown fences (```) break the parser",
]


@pytest.mark.parametrize("text", CODE)
def test_pasted_code_is_found(text):
    assert has_code(text)


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in PERSONAL.items() for text in texts])
def test_personal_data_is_found_and_named(kind, text):
    assert find_personal_data(text) == [kind]


@pytest.mark.parametrize("text", HARMLESS)
def test_pointers_to_code_and_people_raise_no_alarm(text):
    assert (has_code(text), find_personal_data(text)) == (False, [])
