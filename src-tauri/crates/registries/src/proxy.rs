//! The person's proxy.

use serde_json::{Value, json};
use url::{Position, Url};

use crate::{
    address::{Address, Login},
    error::Result,
    found::Found,
    person::{Person, Setting, read},
};

#[derive(Clone, Default)]
pub struct Proxy {
    http: Option<Address>,
    https: Option<Address>,
    exempt: Vec<String>,
    /// Yarn has to be told of a proxy apart, and then makes no exceptions.
    serves_yarn: bool,
}

impl Proxy {
    pub fn read(person: &Person, found: &Found, yarn_registries: &[Url]) -> Result<Self> {
        let dockers = for_containers(person)?;
        let var = |name| match &dockers {
            Some(dockers) => {
                dockers.iter().find(|(known, _)| *known == name).map(|(_, it)| it.clone())
            }
            None => person.var_in_either_case(name),
        };
        let mut settings =
            ["http_proxy", "https_proxy"].map(|it| var(it).or_else(|| var("all_proxy")));
        if settings.iter().all(Option::is_none) {
            settings.fill(found.proxies.first().cloned());
        }
        let [http, https] = settings.each_ref().map(|it| it.as_ref().map(address).transpose());
        let exempt =
            var("no_proxy").or(found.no_proxy.clone()).map(|it| it.text).unwrap_or_default();
        let exempt = exempt.replace(',', " ").split_whitespace().map(String::from).collect();
        let mut proxy = Self { http: http?, https: https?, exempt, serves_yarn: false };
        proxy.serves_yarn = !yarn_registries.iter().any(|url| proxy.exempts(url));

        let is_relayed = proxy.has_login() || !found.logins.is_empty();
        for (address, setting) in [&proxy.http, &proxy.https].into_iter().zip(settings) {
            if let (Some(address), Some(setting)) = (address, setting)
                && is_relayed
                && address.url.scheme() != "http"
            {
                return Err(
                    setting.error("saved credentials can pass only through an http:// proxy")
                );
            }
        }
        Ok(proxy)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.http.iter().chain(&self.https)
    }

    pub fn has_login(&self) -> bool {
        self.addresses().any(|it| it.login.is_some())
    }

    pub fn variables(&self, relay_port: Option<u16>) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        let mut set = |name: &str, value: &str| {
            variables.extend([name.into(), name.to_uppercase()].map(|it| (it, value.to_owned())));
        };
        let relay = relay_port.map(|port| format!("http://127.0.0.1:{port}"));
        let mut for_yarn = Vec::new();
        for (name, own) in [("http_proxy", &self.http), ("https_proxy", &self.https)] {
            let own = || own.as_ref().map(|it| shown(&it.url));
            let Some(address) = relay.clone().or_else(own) else { continue };
            set(name, &address);
            if relay.is_some() || (self.serves_yarn && address.starts_with("http")) {
                for_yarn.push((format!("YARN_{}", name.to_uppercase()), address));
            }
        }
        if relay.is_some() {
            // The relay makes the exceptions, as those hosts need their logins too.
            set("no_proxy", "");
        } else if self.addresses().next().is_some() && !self.exempt.is_empty() {
            set("no_proxy", &self.exempt.join(","));
        }
        [variables, for_yarn].concat()
    }

    pub fn for_relay(&self) -> Value {
        let one = |address: &Option<Address>| {
            address.as_ref().map(|it| {
                json!({ "url": it.url.as_str(), "authorization": it.login.as_ref().map(Login::header) })
            })
        };
        json!({ "http": one(&self.http), "https": one(&self.https), "exempt": self.exempt })
    }

    fn exempts(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        self.exempt.iter().any(|entry| {
            let name = entry.split(':').next().unwrap_or(entry).trim_start_matches(['*', '.']);
            entry == "*" || format!(".{host}").ends_with(&format!(".{}", name.to_lowercase()))
        })
    }
}

/// What the `docker` command gives builds and containers, by the variable that each becomes. These
/// were written for containers, so they win over the person's own variables.
fn for_containers(person: &Person) -> Result<Option<Vec<(&'static str, Setting)>>> {
    let folder = person.path_in("DOCKER_CONFIG").or_else(|| person.home(".docker"));
    let Some(file) = folder.map(|it| read(&it.join("config.json"))).transpose()?.flatten() else {
        return Ok(None);
    };
    // The `docker` command also goes on without a file that it cannot parse.
    let config: Value = serde_json::from_str(&file.text).unwrap_or_default();
    let engine =
        person.var("DOCKER_HOST").map_or("unix:///var/run/docker.sock".to_owned(), |it| it.text);
    let proxies = config["proxies"].get(engine).unwrap_or(&config["proxies"]["default"]);
    let names = [
        ("http_proxy", "httpProxy"),
        ("https_proxy", "httpsProxy"),
        ("all_proxy", "allProxy"),
        ("no_proxy", "noProxy"),
    ];
    let set = |(variable, key): (_, &str)| {
        Some((variable, file.with(proxies[key].as_str().filter(|it| !it.is_empty())?)))
    };
    let found: Vec<_> = names.into_iter().filter_map(set).collect();
    Ok(found.iter().any(|(variable, _)| *variable != "no_proxy").then_some(found))
}

fn address(setting: &Setting) -> Result<Address> {
    let scheme = if setting.text.contains("://") { "" } else { "http://" };
    Address::parse(&setting.with(format!("{scheme}{}", setting.text)))
}

/// With its port even where that is the scheme's own, as curl would take 1080.
fn shown(url: &Url) -> String {
    let port = url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", &url[..Position::AfterHost])
}
