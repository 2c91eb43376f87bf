//! What is made of each client's settings.

use base64::{Engine, prelude::BASE64_STANDARD};
use pidesk_registries::Registries;
use serde_json::Value;

use crate::home::Home;

fn lines(variables: Vec<(String, String)>) -> Vec<String> {
    variables.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

fn file(read: &Registries, path: &str) -> String {
    let (_, bytes) = read.home_files().into_iter().find(|(it, _)| it == path).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Each as its address and its header, or its user and password.
fn logins(read: &Registries) -> Vec<String> {
    let input: Value = serde_json::from_str(&read.relay_input().unwrap()).unwrap();
    let show = |login: &Value| {
        let header = login["authorization"].as_str().unwrap();
        let pair = header.strip_prefix("Basic ").map(|it| BASE64_STANDARD.decode(it).unwrap());
        let secret = pair.map_or(header.into(), |it| String::from_utf8(it).unwrap());
        format!("{} {secret}", login["url"].as_str().unwrap())
    };
    input["logins"].as_array().unwrap().iter().map(show).collect()
}

#[test]
fn with_no_settings_every_client_keeps_its_default() {
    let read = Home::new()
        .file(".condarc", "")
        .file(".yarnrc.yml", "# none\n")
        .var("PIP_INDEX_URL", "")
        .read();
    assert_eq!((read.mirror_variables(), read.proxy_variables(None)), (vec![], vec![]));
    assert_eq!((read.home_files(), read.certificates()), (vec![], None));
    assert_eq!([read.relay_input(), read.go_proxies(), read.conda_mirror()], [None, None, None]);
    assert!(!read.names_loopback());
}

#[test]
fn pips_settings_keep_their_order_and_serve_uv() {
    let saved = "\u{feff}[global]\r\nindex_url = https://me:s3cret%40@user.test/r/simple\r\n\
        [install]\r\nextra-index-url =\r\n  http://a.test:81/simple\r\n  https://s3cret@b.test/\r\n  /wheels\r\n";
    let home = Home::new()
        .file("system/pip.conf", "[global]\nindex-url = https://system.test/simple\n")
        .file(".config/pip/pip.conf", saved);
    let read = home.read();
    assert_eq!(
        lines(read.mirror_variables()),
        [
            "PIP_EXTRA_INDEX_URL=http://a.test:81/simple https://b.test/",
            "PIP_INDEX_URL=https://user.test/r/simple",
            "PIP_TRUSTED_HOST=a.test:81",
            "UV_DEFAULT_INDEX=https://user.test/r/simple",
            "UV_INDEX=http://a.test:81/simple https://b.test/",
        ]
    );
    assert_eq!(logins(&read), ["https://b.test/ s3cret:", "https://user.test/r/ me:s3cret@"]);

    let read = home.var("PIP_INDEX_URL", "http://localhost:3141/simple").read();
    assert!(
        lines(read.mirror_variables())
            .contains(&"PIP_INDEX_URL=http://localhost:3141/simple".into())
    );
    assert!(read.names_loopback());
}

#[test]
fn uvs_indexes_serve_pip_and_have_logins_by_name() {
    let saved = r#"
        index = [
            { name = "our-own", url = "https://own.test/simple", default = true },
            { url = "https://me:s3cret@named.test/simple", explicit = true },
        ]"#;
    let read = Home::new()
        .file(".config/uv/uv.toml", saved)
        .var("UV_INDEX", "more=https://more.test/simple?key=s3cret")
        .var("UV_INDEX_OUR_OWN_USERNAME", "me")
        .var("UV_INDEX_OUR_OWN_PASSWORD", "s3cret")
        .read();
    assert_eq!(
        lines(read.mirror_variables())[..2],
        ["PIP_EXTRA_INDEX_URL=https://more.test/simple", "PIP_INDEX_URL=https://own.test/simple"]
    );
    assert_eq!(logins(&read), ["https://named.test/ me:s3cret", "https://own.test/ me:s3cret"]);
}

#[test]
fn poetrys_logins_need_an_address_of_the_persons() {
    let auth = "[http-basic]\nours = { username = 'me', password = 's3cret' }\n\
        other = { username = 'me', password = 's3cret2' }";
    let read = Home::new()
        .file(".config/pypoetry/config.toml", "repositories.ours.url = 'https://ours.test/simple/'")
        .file(".config/pypoetry/auth.toml", auth)
        .file(
            "project/pyproject.toml",
            "tool.poetry.source = [{ name = 'other', url = 'https://x.test' }]",
        )
        .read();
    assert_eq!(logins(&read), ["https://ours.test/ me:s3cret"]);
}

#[test]
fn npms_registries_are_kept_and_each_kind_of_login_is_taken_out() {
    let saved = format!(
        "registry = \"https://all.test/npm/\"\n_auth={}\n@we:registry=http://we.test:81/ ; ours\n\
         //we.test:81/:_authToken=${{TOKEN}}\n//b.test/x/:username=me\n//b.test/x/:_password=\"{}\"\n\
         //unset.test/:_authToken=${{UNSET}}\n; //old.test/:_authToken=s3cret\n",
        BASE64_STANDARD.encode("old:s3cret"),
        BASE64_STANDARD.encode("s3cret!"),
    );
    let read = Home::new().file(".npmrc", saved).var("TOKEN", "s3cret").read();
    assert_eq!(
        file(&read, ".npmrc"),
        "registry=https://all.test/npm/\n@we:registry=http://we.test:81/\n"
    );
    assert_eq!(
        file(&read, ".yarnrc.yml"),
        "npmRegistryServer: \"https://all.test/npm\"\n\
         npmScopes: {\"we\":{\"npmRegistryServer\":\"http://we.test:81\"}}\n\
         unsafeHttpWhitelist: [\"we.test\"]\n"
    );
    assert_eq!(lines(read.mirror_variables()), ["COREPACK_NPM_REGISTRY=https://all.test/npm"]);
    assert_eq!(
        logins(&read),
        [
            "http://we.test:81/ Bearer s3cret",
            "https://all.test/npm/ old:s3cret",
            "https://b.test/x/ me:s3cret!"
        ]
    );
}

#[test]
fn a_project_names_registries_but_gets_nothing_of_the_persons() {
    let project = "registry=http://127.0.0.1:81/\n//127.0.0.1:81/:_authToken=${TOKEN}\n\
        @a:registry=https://x.test/${TOKEN}\n@b:registry=http://own.test/\n\
        //theirs.test/:_authToken=s3cret2\nproxy=http://x.test\n";
    let home = Home::new()
        .file(".npmrc", "_authToken=s3cret\n//own.test/:_authToken=s3cret\n")
        .file(".netrc", "machine 127.0.0.1 login me password s3cret")
        .file("project/.npmrc", project)
        .var("TOKEN", "s3cret");
    let read = home.read();
    assert_eq!(
        file(&read, ".npmrc"),
        "registry=http://127.0.0.1:81/\n@b:registry=http://own.test/\n"
    );
    assert_eq!(
        logins(&read),
        ["https://own.test/ Bearer s3cret", "https://theirs.test/ Bearer s3cret2"]
    );
    assert_eq!((read.names_loopback(), read.proxy_variables(None)), (false, vec![]));

    let read = home.var("NPM_CONFIG_REGISTRY", "https://set.test/").read();
    assert!(
        lines(read.mirror_variables()).contains(&"npm_config_registry=https://set.test/".into())
    );
}

#[test]
fn both_yarns_are_read() {
    let berry = "npmRegistryServer: https://berry.test\nnpmAuthToken: ${UNSET:-s3cret}\n\
        npmScopes:\n  we:\n    npmRegistryServer: https://we.test/r\n\
        npmRegistries:\n  //we.test/r:\n    npmAuthIdent: me:s3cret\n";
    let read = Home::new()
        .file(".yarnrc", "# yarn\nregistry \"https://one.test\"\n")
        .file(".yarnrc.yml", berry)
        .read();
    assert_eq!(file(&read, ".yarnrc"), "\"registry\" \"https://one.test/\"\n");
    assert_eq!(
        file(&read, ".npmrc"),
        "registry=https://one.test/\n@we:registry=https://we.test/r\n"
    );
    assert!(file(&read, ".yarnrc.yml").starts_with("npmRegistryServer: \"https://berry.test\"\n"));
    assert_eq!(
        logins(&read),
        ["https://berry.test/ Bearer s3cret", "https://we.test/r/ me:s3cret"]
    );
}

#[test]
fn cargo_keeps_only_what_a_container_can_reach() {
    let config = |last| {
        format!(
            "build.rustc-wrapper = 'sccache'\n[source]\ncrates-io.replace-with = 'next'\n\
             next.replace-with = '{last}'\nvendored.directory = '/vendor'\n\
             web.registry = 'sparse+https://me:s3cret@web.test/index/'\n"
        )
    };
    let web = "[source.web]\nregistry = 'sparse+https://web.test/index/'\n";
    for (last, replacement) in
        [("web", "[source.crates-io]\nreplace-with = 'web'"), ("vendored", ""), ("next", "")]
    {
        let read = Home::new().file(".cargo/config.toml", config(last)).read();
        let table = |text: &str| text.parse::<toml::Table>().unwrap();
        assert_eq!(
            table(&file(&read, ".cargo/config.toml")),
            table(&format!("{web}{replacement}"))
        );
        assert_eq!(logins(&read), ["https://web.test/ me:s3cret"]);
    }
}

#[test]
fn go_gets_proxies_only() {
    let saved = "GOPROXY=me:s3cret@a.test/go|file:///cache,https://b.test/,direct,https://c.test\n\
        GOPRIVATE=corp.test/*\nGOFLAGS=-toolexec=x\nGOSUMDB=off\n";
    let home = Home::new().file(".config/go/env", saved);
    let read = home.read();
    assert_eq!(read.go_proxies().unwrap(), "https://a.test/go|https://b.test");
    assert_eq!(lines(read.mirror_variables()), ["GONOSUMDB=corp.test/*", "GOSUMDB=off"]);
    assert_eq!(logins(&read), ["https://a.test/go/ me:s3cret"]);
    assert_eq!(home.var("GOPROXY", "direct").read().go_proxies(), None);
}

#[test]
fn conda_forge_is_found_however_it_is_named() {
    for saved in [
        "channel_alias: https://m.test/c/",
        "channel_alias: https://m.test/t/s3cret/c",
        "channel_alias: https://other.test\ncustom_channels:\n  conda-forge: https://m.test/c",
        "channels:\n  - defaults\n  - https://m.test/c/conda-forge/",
        "mirrored_channels:\n  conda-forge: [https://m.test/c/conda-forge]",
    ] {
        let read = Home::new().file(".condarc", saved).read();
        assert_eq!(read.conda_mirror().unwrap(), "https://m.test/c");
    }
}

#[test]
fn netrc_serves_only_the_persons_registries() {
    let netrc = "machine m.test\n login me\n password s3cret\nmachine bank.test login me password s3cret2\n\
        default login me password s3cret3\n";
    let home = Home::new().file(".netrc", netrc).var("PIP_INDEX_URL", "https://open.test/simple");
    let read = home.var("CONDA_CHANNEL_ALIAS", "https://m.test/c").read();
    assert_eq!(logins(&read), ["https://m.test/c/ me:s3cret"]);
}

#[test]
fn a_proxy_is_passed_on_without_its_login() {
    let home =
        Home::new().var("HTTPS_PROXY", "me:s3cret@localhost:80").var("no_proxy", "a.test, .b.test");
    let read = home.read();
    let own = [
        "https_proxy=http://localhost:80",
        "HTTPS_PROXY=http://localhost:80",
        "no_proxy=a.test,.b.test",
        "NO_PROXY=a.test,.b.test",
        "YARN_HTTPS_PROXY=http://localhost:80",
    ];
    assert_eq!(lines(read.proxy_variables(None)), own);
    assert!(read.names_loopback() && read.relay_input().is_some());
    for (name, value) in read.proxy_variables(Some(9)) {
        assert_eq!(
            value,
            if name.eq_ignore_ascii_case("no_proxy") { "" } else { "http://127.0.0.1:9" }
        );
    }
    let exempt = home.var("npm_config_registry", "https://npm.b.test").read();
    assert_eq!(lines(exempt.proxy_variables(None)), own[..4]);

    let read = Home::new().file(".npmrc", "https-proxy=http://p.test:3128/").read();
    assert_eq!(lines(read.proxy_variables(None))[0], "http_proxy=http://p.test:3128");
    assert_eq!(read.relay_input(), None);
}

#[test]
fn certificates_are_gathered_once_each_and_without_keys() {
    let block = |kind, body| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    let [a, b, c] = ["AAAA", "BBBB", "CCCC"].map(|body| block("CERTIFICATE", body));
    let home = Home::new()
        .file("given.pem", format!("{}{a}", block("PRIVATE KEY", "KKKK")))
        .file("node.pem", format!("{a}{b}").replace('\n', "\r\n"))
        .file(".npmrc", format!("ca[]={a:?}\nca[]={c:?}\n"))
        .var_for_file("NODE_EXTRA_CA_CERTS", "node.pem")
        .var_for_file("SSL_CERT_FILE", "gone.pem");
    let gathered = home.try_read(Some("given.pem")).unwrap().certificates().unwrap();
    assert_eq!(String::from_utf8(gathered).unwrap(), a + &b + &c);
    for (path, cause) in [("gone.pem", "no such file"), (".npmrc", "no certificate")] {
        let error = home.try_read(Some(path)).unwrap_err().to_string();
        assert!(error.contains(path) && error.contains(cause), "{error}");
    }
}

#[test]
fn an_error_names_the_place_and_quotes_nothing() {
    let mirrored = || Home::new().var("GOPROXY", "https://m.test");
    for (home, expected) in [
        (
            Home::new().file(".cargo/credentials.toml", "\ntoken = s3cret"),
            "credentials.toml cannot be used: line 2",
        ),
        (Home::new().file(".condarc", "a: [s3cret"), ".condarc cannot be used: line"),
        (Home::new().file(".pip/pip.conf", "[s3cret"), "pip.conf cannot"),
        (mirrored().file(".netrc", "machine m.test s3cret"), ".netrc cannot"),
        (Home::new().var("PIP_INDEX_URL", "https://me:s3cret/x@m.test"), "PIP_INDEX_URL cannot"),
        (Home::new().var("ALL_PROXY", "socks5://me:s3cret@p.test"), "ALL_PROXY cannot"),
    ] {
        let error = home.try_read(None).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(!format!("{error:?}").contains("s3cret"), "{error}");
    }
}

#[test]
fn the_proxy_that_docker_gives_containers_wins() {
    let config = r#"{"proxies": {"default": {"httpsProxy": "http://gateway.test:3128", "noProxy": "a.test"},
        "ssh://big": {"httpsProxy": "http://far.test:3128"}}}"#;
    let home = Home::new().file(".docker/config.json", config).var("HTTPS_PROXY", "localhost:3128");
    let given = lines(home.read().proxy_variables(None));
    assert_eq!([&given[0], &given[2]], ["https_proxy=http://gateway.test:3128", "no_proxy=a.test"]);
    let far = home.var("DOCKER_HOST", "ssh://big").read();
    assert_eq!(lines(far.proxy_variables(None))[0], "https_proxy=http://far.test:3128");
}
