"""Invented pages on two subjects, in each language. The sentences are model-written."""

import random

from tests.sites import page

# For each language: a keyword, another form of it to search for, and the sentences of each subject.
SAMPLES = {
    "de": (
        "Angriff",
        "Angriffen",
        "Eine Firewall schützt den Rechner vor Angriffen aus dem Netz. Die Angriffe nutzen oft "
        "eine Sicherheitslücke. Ein starkes Passwort hält den Angreifer auf. Die "
        "Angriffserkennung meldet verdächtige Pakete. Nach einem Angriff muss der Server "
        "geprüft werden",
        "Der Teig wird mit Butter und Mehl geknetet. Die Suppe kocht eine Stunde mit Zwiebeln. "
        "Der Kuchen kommt in den heißen Ofen. Dazu passt ein Salat mit Tomaten. Die Soße "
        "schmeckt mild",
    ),
    "fr": (
        "attaque",
        "attaqué",
        "Le pare-feu protège le serveur contre les attaques du réseau. Une attaque exploite "
        "souvent une faille de sécurité. Un mot de passe solide arrête le pirate. Le journal "
        "révèle les attaques et les intrusions. Il faut vérifier la machine après une attaque",
        "La pâte est pétrie avec du beurre et de la farine. La soupe cuit une heure avec des "
        "oignons. Le gâteau va dans le four chaud. On sert une salade de tomates. La sauce "
        "reste douce",
    ),
    "es": (
        "ataque",
        "ataques",
        "El cortafuegos protege el servidor contra los ataques de la red. Los ataques "
        "aprovechan un fallo de seguridad. Una contraseña fuerte detiene al intruso. El "
        "registro muestra los ataques recientes. Hay que revisar la máquina tras los ataques",
        "La masa se amasa con mantequilla y harina. La sopa hierve una hora con cebollas. El "
        "pastel va al horno caliente. Se sirve con una ensalada de tomates. La salsa queda "
        "suave",
    ),
    "pt": (
        "invasão",
        "invasão",
        "O firewall protege o servidor contra a invasão pela rede. Uma invasão explora uma "
        "falha de segurança. Uma senha forte não deixa o intruso entrar. O registro mostra a "
        "invasão e os ataques. É preciso verificar a máquina depois da invasão",
        "A massa é sovada com manteiga e farinha. A sopa cozinha uma hora com cebolas. O bolo "
        "vai ao forno quente. Você pode servir uma salada de tomates. O molho não fica picante",
    ),
    "ru": (
        "атака",
        "атаками",
        "Сетевой экран защищает сервер от атак из сети. Атаки часто используют уязвимости. "
        "Надёжный пароль останавливает злоумышленника. Журнал показывает атаку и вторжение. "
        "После атаки нужно проверить машину",
        "Тесто замешивают с маслом и мукой. Суп варят час вместе с луком. Пирог ставят в "
        "горячую духовку. К нему подают салат из помидоров. Соус получается нежным",
    ),
    "ja": (
        "ファイアウォール",
        "ファイアウォールで",
        "ファイアウォールはサーバを攻撃から守ります. 攻撃者は脆弱性を利用して侵入します. "
        "強いパスワードとファイアウォール設定が必要です. ファイアウォールのログで侵入を検知します. "
        "攻撃の後はファイアウォールを確認します",
        "生地はバターと小麦粉でこねます. スープは玉ねぎと一緒に煮込みます. "
        "ケーキを熱いオーブンで焼きます. トマトのサラダを添えます. ソースは甘い味になります",
    ),
    "ko": (
        "방화벽",
        "방화벽으로",
        "방화벽은 서버를 공격으로부터 보호합니다. 공격자는 취약점을 이용해 침입합니다. "
        "강한 암호와 방화벽이 필요합니다. 방화벽의 기록으로 침입을 탐지합니다. "
        "공격 후에는 방화벽을 점검합니다",
        "반죽은 버터와 밀가루로 만듭니다. 국은 양파와 함께 오래 끓입니다. "
        "케이크는 뜨거운 오븐에서 굽습니다. 토마토 샐러드를 곁들입니다. 소스는 맛이 부드럽습니다",
    ),
    "th": (
        "ไฟร์วอลล์",
        "ไฟร์วอลล์",
        "ไฟร์วอลล์ป้องกันเครื่องจากการโจมตี. ผู้บุกรุกใช้ช่องโหว่ของไฟร์วอลล์. รหัสผ่านที่ดีช่วยไฟร์วอลล์. "
        "บันทึกของไฟร์วอลล์แสดงการบุกรุก. ต้องตรวจเครื่องหลังถูกโจมตี",
        "นวดแป้งกับเนยให้เข้ากัน. ต้มน้ำแกงกับหัวหอม. อบขนมในเตาร้อน. กินกับมะเขือเทศสด. น้ำจิ้มมีรสหวาน",
    ),
}


def web(lang, size=4):
    """A home page that lists `size` pages on security, under /on, and as many on cooking."""
    pages = {}
    for folder, sentences in zip(("on", "off"), SAMPLES[lang][2:], strict=True):
        for number in range(size):
            parts = sentences.split(". ")
            title = parts.pop(number)
            random.Random(number).shuffle(parts)
            pages[f"http://a.test/{folder}/{number}"] = page(title, ". ".join(parts) + ".")
    links = [(url, f"Seite {number} von {len(pages)}") for number, url in enumerate(pages)]
    return {"http://a.test/": page("Index", "", links)} | pages
