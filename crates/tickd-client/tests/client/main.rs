//! The client against small servers on loopback that misbehave as replicas can.

use std::future::IntoFuture;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tickd_client::rest::{
    Code, DeleteQuery, IDEMPOTENCY_KEY_HEADER, LogsQuery, Page, PageQuery, REPLICA_HEADER,
    ReadQuery,
};
use tickd_client::{Client, ConfigError, Error, Silence, WriteOptions, collect_pages};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

/// Gives every request the same reply, and remembers what it was asked.
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<(String, HeaderMap)>>>,
}

impl Server {
    async fn replying(status: u16, body: Value) -> Self {
        let (listener, url) = listen().await;
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let status = StatusCode::from_u16(status).expect("a status");
        let router = Router::new().fallback(async move |request: Request| {
            let line = format!("{} {}", request.method(), request.uri());
            seen.lock().expect("a lock").push((line, request.headers().clone()));
            (status, [(REPLICA_HEADER, "1")], body.to_string())
        });
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, requests }
    }

    async fn healthy() -> Self {
        Self::replying(200, json!({"items": [], "next": null})).await
    }

    async fn refusing(code: Code) -> Self {
        let problem = json!({"title": "", "status": code.status(), "code": code, "detail": "no"});
        Self::replying(code.status(), problem).await
    }

    fn lines(&self) -> Vec<String> {
        self.requests.lock().expect("a lock").iter().map(|(line, _)| line.clone()).collect()
    }

    fn headers(&self, name: &str) -> Vec<String> {
        let text = |headers: &HeaderMap| headers[name].to_str().expect("text").to_owned();
        self.requests.lock().expect("a lock").iter().map(|(_, headers)| text(headers)).collect()
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    (listener, url)
}

/// A port that refuses connections, and that nobody else can take meanwhile.
fn down() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let url = format!("http://{}", socket.local_addr().expect("an address"));
    (socket, url)
}

fn client(urls: &[&String]) -> Client {
    Client::new(urls, "secret").expect("a client")
}

async fn delete_job(client: &Client, name: &str) -> Result<(), Error> {
    client.delete_job("default", name, &DeleteQuery::default(), &WriteOptions::default()).await
}

#[tokio::test]
async fn a_read_passes_over_servers_that_are_down_frozen_or_cut_off() {
    let ((_port, down), (_never_accepts, frozen)) = (down(), listen().await);
    let (cut_off, healthy) = (Server::refusing(Code::NoQuorum).await, Server::healthy().await);
    let client = client(&[&down, &frozen, &cut_off.url, &healthy.url]);

    let spawned = client.clone();
    tokio::spawn(async move { spawned.nodes(&PageQuery::default()).await }).await.unwrap().unwrap();
    client.nodes(&PageQuery::default()).await.unwrap();

    assert_eq!(cut_off.lines().len(), 1, "the server that answered is asked first next time");
    assert_eq!(healthy.headers("authorization"), ["Bearer secret", "Bearer secret"]);
}

#[tokio::test]
async fn a_write_keeps_its_key_from_server_to_server_and_the_next_gets_another() {
    let (unsure, healthy) = (Server::refusing(Code::OutcomeUnknown).await, Server::healthy().await);
    let client = client(&[&unsure.url, &healthy.url]);
    delete_job(&client, "a").await.unwrap();
    delete_job(&client, "a").await.unwrap();

    let keys = healthy.headers(IDEMPOTENCY_KEY_HEADER);
    assert_eq!(unsure.headers(IDEMPOTENCY_KEY_HEADER), keys[..1]);
    assert_ne!(keys[0], keys[1]);
}

#[tokio::test]
async fn a_write_that_nobody_took_is_unreachable() {
    let ((_port, down), cut_off) = (down(), Server::refusing(Code::NoQuorum).await);
    let error = delete_job(&client(&[&down, &cut_off.url]), "a").await.unwrap_err();
    assert!(matches!(&error, Error::Unreachable(tries) if tries.0.len() == 2), "{error}");
    assert!(error.to_string().contains(&format!("{down}: cannot connect")), "{error}");
}

#[tokio::test]
async fn a_write_that_one_server_may_have_taken_is_unknown_and_names_its_key() {
    let (unsure, (_port, down)) = (Server::refusing(Code::OutcomeUnknown).await, down());
    let error = delete_job(&client(&[&unsure.url, &down]), "a").await.unwrap_err();
    let Error::OutcomeUnknown { idempotency_key, .. } = error else { panic!("{error}") };
    assert_eq!(unsure.headers(IDEMPOTENCY_KEY_HEADER), [idempotency_key.clone(), idempotency_key]);
}

#[tokio::test]
async fn a_refusal_is_final() {
    let (first, second) = (Server::refusing(Code::NotEmpty).await, Server::healthy().await);
    let error = delete_job(&client(&[&first.url, &second.url]), "a").await.unwrap_err();
    assert!(matches!(error, Error::Problem(problem) if problem.code == Code::NotEmpty));
    assert!(second.lines().is_empty());
}

#[tokio::test]
async fn something_that_is_not_tickd_is_named_as_such() {
    let (listener, url) = listen().await;
    tokio::spawn(axum::serve(listener, Router::new().fallback(async || "hello")).into_future());
    let error = client(&[&url]).cluster(&ReadQuery::default()).await.unwrap_err();
    assert!(error.to_string().contains("not as tickd does"), "{error}");
}

#[tokio::test]
async fn a_name_stays_one_segment_of_the_path() {
    let server = Server::healthy().await;
    let client = client(&[&format!("{}/behind/", server.url)]);
    delete_job(&client, "a/b?c#%2e é").await.unwrap();
    for name in ["", "..", "a\nb"] {
        assert!(matches!(delete_job(&client, name).await, Err(Error::Name(_))), "{name:?}");
    }
    let path = "/behind/v1/namespaces/default/jobs/a%2Fb%3Fc%23%252e%20%C3%A9";
    assert_eq!(server.lines(), [format!("DELETE {path}?cascade=false")]);
}

#[tokio::test]
async fn the_callers_key_and_revision_become_headers() {
    let server = Server::healthy().await;
    let mut options = WriteOptions::default();
    (options.idempotency_key, options.if_revision) = (Some("mine".into()), Some(3));
    client(&[&server.url]).delete_secret("default", "a", &options).await.unwrap();
    assert_eq!(server.headers(IDEMPOTENCY_KEY_HEADER), ["mine"]);
    assert_eq!(server.headers("if-match"), ["\"3\""]);
}

#[tokio::test]
async fn a_log_that_breaks_off_is_not_taken_for_its_end() {
    let (listener, url) = listen().await;
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            request.push(socket.read_u8().await.unwrap());
        }
        let head = "HTTP/1.1 200 OK\r\ntickd-replica: 1\r\ntransfer-encoding: chunked\r\n\r\n";
        socket.write_all(format!("{head}2\r\nhi\r\n").as_bytes()).await.unwrap();
    });
    let mut logs = client(&[&url]).logs("7", &LogsQuery::default()).await.unwrap();
    assert_eq!(logs.next_chunk().await.unwrap().unwrap(), "hi");
    assert!(matches!(
        logs.next_chunk().await,
        Err(Error::Interrupted { cause: Silence::Broken(_), .. })
    ));
}

#[tokio::test]
async fn pages_are_joined_past_an_empty_one_and_up_to_the_limit() {
    let fetch = async |limit: Option<usize>, cursor: Option<String>| {
        let Some(from) = cursor.map(|cursor| cursor.parse::<usize>().unwrap()) else {
            return Ok(Page { items: Vec::new(), next: Some("0".into()) });
        };
        let to = (from + limit.unwrap()).min(2500);
        Ok(Page { items: (from..to).collect(), next: (to < 2500).then(|| to.to_string()) })
    };
    let some = collect_pages(Some(1200), None, fetch).await.unwrap();
    assert_eq!(some, Page { items: (0..1200).collect(), next: Some("1200".into()) });
    let rest = collect_pages(None, some.next, fetch).await.unwrap();
    assert_eq!(rest, Page { items: (1200..2500).collect(), next: None });
}

#[test]
fn an_address_without_a_scheme_or_a_token_of_two_lines_is_refused() {
    assert!(matches!(Client::new(&["localhost:7420"], "t"), Err(ConfigError::Url(_))));
    assert!(matches!(Client::new(&["http://localhost"], "a\nb"), Err(ConfigError::Token)));
}
