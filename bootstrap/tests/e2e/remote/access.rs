//! URLs, TLS and credentials. `buildbox-casd` has neither TLS nor log-ins, so a stand-in answers.

use std::fs;
use std::sync::{Arc, Mutex};

use bazel_remote_apis::build::bazel::remote::execution::v2::capabilities_server::{
    Capabilities, CapabilitiesServer,
};
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    GetCapabilitiesRequest, ServerCapabilities,
};
use tokio::runtime::Runtime;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};

use crate::machine::has_tools;
use crate::project::{Project, Run};
use crate::release::shell;

/// Turns every client away, and repeats the credentials that it was shown.
#[derive(Clone, Default)]
struct Doorman(Arc<Mutex<String>>);

#[tonic::async_trait]
impl Capabilities for Doorman {
    async fn get_capabilities(
        &self,
        request: Request<GetCapabilitiesRequest>,
    ) -> Result<Response<ServerCapabilities>, Status> {
        let header = |name| {
            request
                .metadata()
                .get(name)
                .map_or("", |value| value.to_str().unwrap())
        };
        let shown = format!("{}, {}", header("authorization"), header("x-api-key"));
        self.0.lock().unwrap().clone_from(&shown);
        Err(Status::unauthenticated(format!(
            "the doorman refuses {shown}"
        )))
    }
}

impl Doorman {
    /// Serves for as long as the runtime lives, on the port that it gives.
    fn serve(&self, mut server: Server) -> (Runtime, u16) {
        let runtime = Runtime::new().unwrap();
        let bind = async { TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap() };
        let incoming = runtime.block_on(bind);
        let port = incoming.local_addr().unwrap().port();
        let router = server.add_service(CapabilitiesServer::new(self.clone()));
        runtime.spawn(router.serve_with_incoming(incoming));
        (runtime, port)
    }
}

#[test]
fn headers_reach_the_server_and_nothing_else() {
    let doorman = Doorman::default();
    let (_runtime, port) = doorman.serve(Server::builder());
    let project = Project::toy_with("env");
    project.write(
        "../headers",
        "\u{feff}# Mine\r\n\r\n X-API-Key = hush/1== \r\n",
    );
    let settings =
        format!("remote-cache = 'grpc://127.0.0.1:{port}'\nremote-header-file = '../headers'");
    project.write("bootlace.local.toml", settings);
    let mut command = project.command(&[
        "bootstrap",
        "--json",
        "--report=page.html",
        "--trace=trace.json",
    ]);
    let run = Run::of(command.env("BOOTLACE_REMOTE_HEADERS", "Authorization: Bearer hush-2"));
    let run = run.exits(0).has_notes(1).says("the doorman refuses");
    assert_eq!(*doorman.0.lock().unwrap(), "Bearer hush-2, hush/1==");
    project.write("printed", run.stdout + &run.stderr);
    assert_eq!(shell(&project.root(), "grep -rl hush . || true"), "");
}

#[test]
fn credentials_in_the_wrong_place_are_refused_and_not_repeated() {
    let project = Project::toy();
    let refuses = |url: &str, cause: &str| {
        let run = project
            .bootstrap_with(&["--remote-cache", url])
            .exits(2)
            .says(cause);
        assert!(!(run.stdout + &run.stderr).contains("hush"));
    };
    refuses("grpcs://me:hush@127.0.0.1:1", "holds credentials");
    refuses("http://127.0.0.1:1", "neither grpc:// nor grpcs://");
    refuses("127.0.0.1:1", "neither grpc:// nor grpcs://");
    refuses("grpc://127.0.0.1:1/main", "`remote-instance`");
    refuses("grpc://127.0.0.1:99999", "names no host and port");

    project.write("bootlace.local.toml", "remote-header-file = 'headers'");
    refuses("grpc://127.0.0.1:1", "cannot read");
    project.write("headers", "a: b\nBearer hush\n");
    refuses("grpc://127.0.0.1:1", "line 2 of");
    project.write("bootlace.local.toml", "remote-header-file = 'src/headers'");
    project.write("src/headers", "a: hush\n");
    refuses("grpc://127.0.0.1:1", "is among the sources");
}

#[test]
fn an_empty_url_is_no_server() {
    let project = Project::toy();
    let mut command = project.command(&["bootstrap"]);
    Run::of(command.env("BOOTLACE_REMOTE_CACHE", ""))
        .exits(0)
        .has_notes(0);
}

#[test]
fn tls_checks_the_server_and_shows_the_clients_certificate() {
    if !has_tools(&["openssl"]) {
        return;
    }
    let project = Project::toy();
    shell(
        &project.outside(""),
        "for name in server client; do
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                -keyout $name.key -out $name.pem
        done",
    );
    let read = |name| fs::read(project.outside(name)).unwrap();
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(read("server.pem"), read("server.key")))
        .client_ca_root(Certificate::from_pem(read("client.pem")));
    let (_runtime, port) = Doorman::default().serve(Server::builder().tls_config(tls).unwrap());
    let run = |authority: &str| {
        let settings = format!(
            "remote-ca-file = '../{authority}.pem'
            remote-client-certificate = '../client.pem'
            remote-client-key = '../client.key'"
        );
        project.write("bootlace.local.toml", settings);
        project.afresh(&["--remote-cache", &format!("grpcs://127.0.0.1:{port}")])
    };
    run("server").exits(0).says("the doorman refuses");
    run("client").exits(0).says("invalid peer certificate");
    run("missing").exits(2).says("cannot read");
}
