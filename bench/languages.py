"""What a query finds in mail of another language: `python -m bench.languages [URL MODEL]`.

The mail, the queries and which answers which are model-written. Without arguments, the default model runs.
"""
# ruff: noqa: RUF001

import re
import sys
import tempfile
from collections import defaultdict

from tests.support.api import Api, ids
from tests.support.stack import Stack

# A message's language and text, and then queries for it in English and in other languages.
CASES = [
    ("de", "Die Datenbanksicherung ist heute Nacht fehlgeschlagen, weil die Festplatte voll war.",
     "backup failed because the disk was full", "la copia de seguridad falló por falta de espacio"),
    ("de", "Bitte die Rechnung des Lieferanten bis Freitag bezahlen.",
     "pay the supplier invoice", "оплатить счёт поставщика"),
    ("es", "Los usuarios no pueden iniciar sesión desde que cambiamos las contraseñas.",
     "people cannot log in after the password change", "パスワード変更後にログインできない"),
    ("es", "La reunión del equipo se aplaza hasta el jueves por la tarde.",
     "team meeting postponed", "Besprechung wurde verschoben"),
    ("fr", "Le site est très lent depuis ce matin, les pages mettent dix secondes à s'afficher.",
     "web loading takes too long", "网页加载很慢"),
    ("fr", "Nous avons embauché deux développeurs qui arrivent le mois prochain.",
     "new engineers were hired", "neue Mitarbeiter eingestellt"),
    ("ru", "Срок действия сертификата истекает на следующей неделе, его нужно продлить.",
     "certificate expires soon", "il faut renouveler le certificat"),
    ("ru", "Клиент просит вернуть деньги за двойное списание с карты.",
     "customer wants a refund for being charged twice", "reembolso por cobro duplicado"),
    ("zh", "服务器内存不足，进程被系统杀死了。",
     "process killed for lack of memory", "Arbeitsspeicher reicht nicht aus"),
    ("zh", "请把用户手册翻译成意大利语。",
     "translate the manual into Italian", "перевести руководство на итальянский"),
    ("ja", "攻撃者が顧客の個人情報を盗んだ可能性があります。",
     "personal data may have been stolen", "vol de données personnelles"),
    ("ja", "来週は休暇を取るので、返信が遅れます。",
     "away on holiday next week", "estaré de vacaciones"),
    ("en", "The mobile app crashes whenever someone uploads a photo.",
     "Absturz beim Hochladen von Bildern", "上传照片时应用崩溃"),
    ("en", "We decided to move the office to a cheaper building.",
     "déménagement des bureaux", "переезд офиса"),
    ("en", "Our emails end up in the recipients' junk folder.",
     "los correos llegan como no deseados", "メールが迷惑フォルダに入る"),
]  # fmt: skip
_PARTS = ("parser", "scheduler", "billing service", "search page", "command line", "cache")
_NEWS = (
    "Review of the {} is done: two small comments on naming.",
    "The nightly tests of the {} passed on all platforms.",
    "I am refactoring the {} today, so please avoid touching it.",
    "Dependencies of the {} were upgraded, with no change in behaviour.",
    "Who owns the {}? Its documentation is out of date.",
    "The {} logs too many warnings at start.",
    "Version 2 of the {} is ready for release.",
    "Added metrics and a dashboard for the {}.",
)


def run(**settings):
    with tempfile.TemporaryDirectory() as home, Stack(home, **settings) as stack:
        api = Api(stack.url, stack.operator_token)
        agent = api.agent()
        for text in (news.format(part) for news in _NEWS for part in _PARTS):
            agent.send("@me", text)
        wanted = [agent.send("@me", text)["id"] for _, text, *_ in CASES]
        api.settle(400)
        found = defaultdict(list)
        for message_id, (language, text, *queries) in zip(wanted, CASES, strict=True):
            for place, query in enumerate(queries):
                assert _words(query).isdisjoint(_words(text)), query
                asked = "English" if place == 0 and language != "en" else "other"
                hits = ids(agent.search(query, limit=5)["hits"])
                row = f"{asked} query, {'English' if language == 'en' else 'other'} mail"
                found[row].append((hits[:1] == [message_id], message_id in hits))
    for row, results in found.items():
        first, in_five = map(sum, zip(*results, strict=True))
        print(f"{row}: of {len(results)}, {first} first and {in_five} in the first five")


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


if __name__ == "__main__":
    run(**dict(zip(("embedding_url", "embedding_model"), sys.argv[1:], strict=False)))
