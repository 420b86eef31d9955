"""What is taken for a password, and what only looks like one."""

import pytest

from planner.common import passwords

VALUE = "wa1nut-Tree/41+x"


@pytest.mark.parametrize(
    "text",
    [
        "--password=§",
        "run --db-password § --verbose",
        "-Xmx1g -Djavax.net.ssl.keyStorePassword=§ -Da=b",
        "OPTS=-Dmail.password=§",
        "shop:§@tcp(db:3306)/shop",
        "postgres://shop:§@db/shop?sslmode=off",
        "redis://:§@cache:6379",
        "jdbc:oracle:thin:shop/§@//db:1521/x",
        "jdbc:pg://db/a?user=b&password=§&ssl=true",
        "host=db password=§ user=shop",
        "password=§ host=db",
        "Server=db;Password=§;User Id=sa",
        "[smtp]\npassword = §\nhost = mail",
        "oidc:\n  clientSecret: §\n  issuer: a",
        "export PGPASSWORD=§\nrun",
        "export API_KEY='§'\nrun",
        '{"user": "shop", "password": "§"}',
        '"{\\"apiKey\\":\\"§\\"}"',
        "{user: shop, token: §}",
        "port 6379\nrequirepass §\n",
        "<server><password>§</password></server>",
        '<Resource password="§" user="a"/>',
        'curl -H "Authorization: Bearer §" https://example.com',
        "curl -H 'X-Api-Key: §' https://example.com",
        "curl -s -u shop:§ https://example.com",
        "mysql -uroot -p§ shop",
        "redis-cli -h cache -a § ping",
        "CREATE USER shop WITH PASSWORD '§';",
        "OPTIONS (user 'a', password '§')",
        "# postgresqlPassword: §",
        "proxy_set_header X-Api-Key §;",
        "user app on >§ ~* +@all",
        "integrationKey: §",
        'signature_key = "§"',
        "--acme.eab.hmacencoded=§",
        "REDISCLI_AUTH=§",
        "https://files.example.com/a?sv=1&sig=§&se=2",
    ],
)
def test_the_password_goes_and_the_rest_stays(text):
    assert passwords.hidden_in(text.replace("§", VALUE)) == text.replace("§", "(hidden)")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("https://§@git.example.com/a.git", "a1b2c3d4e5f6"),
        ("amqp://shop:§@mq/a", "p@ss,word"),
        ("--password=§", "a&b;c,d"),
        ("github:\n  webhookSecret: §", "hunter2"),
        ("--secret=§", "swordfish"),
        ("authorization:\n  credentials: §", "swordfish"),
        ("PASSWORD=§\nA=b", "two words"),
        ("notify § now", "ghp_" + "aB3" * 12),
        ("url: §", "https://hooks.slack.com/services/T0/B0/" + "aB3" * 8),
        ("-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----", "MIIabc\ndef"),
        ("https://discord.com/api/webhooks/12/§", "aB3-x_y"),
        ("OTEL_EXPORTER_OTLP_HEADERS=§", "x-team=aB3aB3aB3"),
        ("admin:§", "$2y$10$" + "a" * 53),
    ],
)
def test_other_shapes(text, secret):
    assert passwords.hidden_in(text.replace("§", secret)) == text.replace("§", "(hidden)")


@pytest.mark.parametrize(
    "text",
    [
        "--password-file=/etc/db/password --token-ttl=5m",
        "--tls-secret=shop/web-tls --secret-name=db",
        "--password=$(DB_PASSWORD) --token=${TOKEN} --api-key=$API_KEY",
        "--ask-password --verbose",
        "password: {{ .password }}",
        "password = $__file{/run/password}",
        "password: <path:shop/db#password>",
        "automountServiceAccountToken: true\npasswordKey: password\nkey: tls.crt",
        "existingSecret: shop-db\nsecretName: Web1",
        "existingAuthSecret: redis\ntlsSecret: web\nimagePullSecret: regcred",
        "authSecret: shop-db\nenvFromSecret: monitoring",
        "token: /var/run/secrets/token",
        "location / {\n  proxy_pass http://web;\n}",
        "oci://registry:5000/shop@sha256:abc",
        "https://shop@dev.example.com/a and git@example.com:a/b.git",
        "topologyKey: k8s.example.com/Zone1234\npasswordKey: DB_PASSWORD_V2",
        "proxy_set_header Authorization $http_authorization;",
        'proxy_set_header Authorization "";',
        "--enable-auth=true --client-auth=RequireAndVerifyClientCert",
        "bypass=always compass=north",
        "Basic authentication is off",
        "-----BEGIN CERTIFICATE-----\nMIIabc\n-----END CERTIFICATE-----",
        "mysql -h db -P3306 --port=1",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert passwords.hidden_in(text) == text


def test_a_sentence_keeps_its_words():
    said = "auth.password: Invalid type. Give --password first; token: expired"
    assert passwords.hidden_in(said, is_prose=True) == said
    assert passwords.hidden_in("no pg://a:b1@db", is_prose=True) == "no pg://a:(hidden)@db"
