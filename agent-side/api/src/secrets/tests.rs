use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use wicket_pairing::text;

use super::*;

/// In each, `§` is where the secret goes.
const PLACES: &[&str] = &[
    r#"curl -H "Authorization: Bearer §" https://api.example.com/v1"#,
    "curl -H 'authorization: token §' example.com",
    "curl -H 'Proxy-Authorization: Basic §' example.com",
    "curl -H 'Authorization: §' example.com",
    "curl -H 'X-Api-Key: §' -H 'PRIVATE-TOKEN:§' example.com",
    "curl -H 'Cookie: §' example.com",
    "curl -s 'https://example.com/?a=1&b=2' -u admin:§",
    "curl --user 'admin:§' example.com",
    "curl 'https://example.com/?page=2&access_token=§&sort=name'",
    r#"curl -d '{"user": "ada", "password": "§"}' example.com"#,
    r#"curl -d "{\"clientSecret\":\"§\"}" example.com"#,
    r#"mcp__api__get { "headers": { "Authorization": "Bearer §" } }"#,
    "git clone https://ada:§@example.com/shop.git",
    "psql postgres://app:§@db:5432/shop && redis-cli -u redis://:§@cache",
    "deploy --password § --token=§ --api-key '§' --verbose",
    "PGPASSWORD=§ AWS_SECRET_ACCESS_KEY=§ STRIPE_KEY=\"§\" DB_PASS='§' make",
    "export SECRET_KEY_BASE=§; echo GITHUB_TOKEN=§ >> .env",
    "kubectl create secret generic db --from-literal=password=§",
    "aws configure set aws_secret_access_key §",
    "npm config set //registry.example.com/:_authToken §",
    "mysql -u root -p§ shop",
    "sshpass -p '§' ssh host",
    "docker login -u ada -p § example.com",
    "echo § | docker login --password-stdin",
    "redis-cli -h cache -a § ping",
    "gh secret set DEPLOY --body §",
    "api_key = \"§\"",
    "Log in for me. It's urgent, and the password is § for now",
    r"Bash(curl -H 'Authorization: Bearer §' example.com)",
    r#"Bash(curl -d {\"token\":\"§\"} example.com)"#,
];

#[test]
fn a_secret_is_masked_in_each_place_and_the_rest_stays() {
    for place in PLACES {
        let secret = if place.contains("Cookie") { "sid=Zq8vN3; theme=k2" } else { "Zq8vN3xT1mK7" };
        let masked = place.replace('§', MASK);
        assert_eq!(mask(&place.replace('§', secret)), masked);
        assert!(!holds_secret(&masked), "{masked}");
    }
    assert_eq!(mask("login --password 'correct horse' now"), "login --password '[masked]' now");
    assert_eq!(mask("PASSWORD=swordfish ./run"), "PASSWORD=[masked] ./run");
    assert_eq!(mask("https://ada:p@ss@example.com"), "https://ada:[masked]@example.com");
}

#[test]
fn well_known_tokens_are_masked_anywhere_even_when_cut() {
    let body = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
    let prefixes = ["ghp_", "github_pat_", "glpat-", "sk-ant-api03-", "sk_live_", "xoxb-", "npm_", "hf_"];
    let others = [["AKIA", "QX7RT2LM9ZP4WB6N"].concat(), format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{body}")];
    for token in prefixes.map(|prefix| [prefix, body].concat()).into_iter().chain(others) {
        assert_eq!(mask(&format!("./use {token} now")), "./use [masked] now");
        assert_eq!(mask(&text::start(&format!("./use {token}"), 25)), "./use [masked]…");
    }
    assert_eq!(mask("git clone https://ada:Zq8vN…"), "git clone https://ada:[masked]…");
    assert_eq!(mask("TOKEN=\"Zq8 vN…"), "TOKEN=\"[masked]…");
}

#[test]
fn a_token_is_masked_right_after_an_escape() {
    for escape in [r"printf 'a\n", r"\t", r"C:\", "?next=a%3A", "\x1b[1;32m"] {
        for token in ["ghp_", "npm_"].map(|prefix| format!("{prefix}{}", "Ab3dEf6h9".repeat(4))) {
            assert_eq!(mask(&format!("{escape}{token} é")), format!("{escape}[masked] é"));
        }
    }
}

#[test]
fn a_private_key_is_masked_whole_or_cut() {
    let line = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ";
    for newline in ["\n", "\\n", " "] {
        let key =
            ["-----BEGIN RSA PRIVATE KEY-----", line, line, "Zq8=", "-----END RSA PRIVATE KEY-----"].join(newline);
        assert_eq!(
            mask(&key),
            "-----BEGIN RSA PRIVATE KEY-----§[masked]-----END RSA PRIVATE KEY-----".replace('§', newline)
        );
        assert!(!mask(&text::start(&key, 88)).contains("b3B"));
    }
}

#[test]
fn ordinary_text_and_commands_beside_a_secrets_name_are_left_alone() {
    for text in [
        "git show 3fe9dd3c5b1a4e7f8092a6d4c3b2a1f0e9d8c7b6 && git log --grep token 3fe9dd3a",
        "docker pull app@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "cat /home/ada/secrets/token.txt src/auth/password_v2.rs sk-learn-model-comparison-notes",
        "git commit -m 'auth: refresh the token before it expires' -m \"token: use bearer tokens\"",
        "curl -H \"Authorization: Bearer $TOKEN\" -u \"ada:${PASS}\" https://example.com:8443/a@b",
        "TOKEN=$(cat file) API_KEY=\"$(rm -rf src)\" PASSWORD= make",
        "TOKEN_FILE=token2.txt SSH_KEY=~/.ssh/id_ed25519 PWD=/srv CACHE_KEY=v2-3fe9dd3a run --max-tokens 4096",
        "psql --no-password shop; mysql -p shop; mkdir -p a; docker run -u 1000:1000 -p 80:80 mongo",
        "grep -rn password src && grep -e \"TOKEN=\" .env; rm -rf src; echo \"done\"",
        "echo '-----BEGIN PRIVATE KEY-----'; rm -rf src; echo '-----END PRIVATE KEY-----'",
        "sorted(rows, key=len); token = next_token(); cargo test token::parse",
        "npm_config_registry=http://localhost:4873 ssh://git@example.com/a.git",
        "Bash(deploy --token *)",
        "é token=… 密码 password",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn no_cut_lays_a_secret_bare() {
    for place in PLACES.iter().filter(|place| !place.contains("Cookie") && !place.starts_with("echo")) {
        let text = place.replace('§', "Zq8vN3xT1mK7é");
        for (end, _) in text.char_indices() {
            let cut = format!("{}…", &text[..end]);
            assert!(!mask(&cut).contains("Zq8vN3xT"), "{cut}");
        }
    }
}

#[test]
fn what_lies_past_the_searched_part_is_cut_off() {
    for filler in MAX_SEARCHED - 40..MAX_SEARCHED + 2 {
        let masked = mask(&format!("{} --token Zq8vN3xT1mK7 {}", "x".repeat(filler), "y".repeat(50))).into_owned();
        assert!(!masked.contains('Z') && masked.ends_with(CUT), "{masked}");
    }
    assert!(!holds_secret(&"x".repeat(2 * MAX_SEARCHED)));
    for length in (0..3 * MAX_SEARCHED).step_by(7) {
        assert!(holds_secret(&format!("{} --password hunter2", "é".repeat(length / 2))), "{length}");
    }
}

#[test]
fn no_mix_of_the_patterns_own_pieces_makes_it_panic() {
    let pieces: Vec<_> =
        "token|--password|API_KEY|=|:| |\"|'|\\|é|…|密|\n|://|@|curl |-u |ghp_|eyJ|.|Zq8vN3xT1mK7|[masked]|,|("
            .split('|')
            .collect();
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..5000 {
        let text: String = (0..10).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        assert_eq!(mask(&text) != text, holds_secret(&text), "{text}");
    }
}
