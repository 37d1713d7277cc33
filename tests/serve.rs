//! The HTTP API: its answers against the command line's, and its guards.

mod common;
#[path = "common/http.rs"]
mod http;

use std::collections::BTreeSet;

use common::{Scratch, box_of, crop, photo};
use http::Server;
use image::{GenericImageView, Rgb, RgbImage};
use serde_json::{Value, json};

/// Four photos in `photos`, and `piece.png` from the second.
fn collection() -> Scratch {
    let scratch = Scratch::new();
    for seed in 0..4 {
        scratch.save(format!("photos/{seed}.png"), &photo(seed, 320, 240));
    }
    scratch.save("piece.png", &crop(&photo(1, 320, 240), 100, 60, 160, 120));
    scratch
}

fn served() -> (Scratch, Server) {
    let scratch = collection();
    let server = Server::start(&scratch, &["photos"]);
    (scratch, server)
}

/// Results without what the API adds to the command line's lines.
fn lines(results: &Value) -> Vec<Value> {
    let mut lines = results.as_array().unwrap().clone();
    assert!(!lines.is_empty());
    for line in &mut lines {
        let line = line.as_object_mut().unwrap();
        line.remove("query_id");
        assert!(line.remove("id").is_some() && line.remove("kind").is_some());
    }
    lines
}

fn printed(scratch: &Scratch, command: &str) -> Vec<Value> {
    let arguments: Vec<_> = command.split_whitespace().chain(["--json"]).collect();
    scratch.run(&arguments).exits(0).json()
}

#[test]
fn find_answers_as_the_command_line_does() {
    let (scratch, server) = served();
    let piece = scratch.read("piece.png");
    let sent = server.post("api/find?name=piece.png", &piece).json();
    assert_eq!(lines(&sent["results"]), printed(&scratch, "find piece.png photos"));
    assert_eq!(box_of(&sent["results"][0]), [100, 60, 160, 120]);
    assert_eq!(sent["results"][0]["id"], server.id_of("photos/1.png"));

    let upload = server.post("api/upload?name=piece.png", &piece).json();
    let route = format!("api/find?query={}", upload["id"].as_str().unwrap());
    assert_eq!(server.post(&route, &[]).json()["results"], sent["results"]);

    let options = "region=40,30,150,120&scan=never&color=strict&min_score=0.5&limit=1";
    let route = format!("api/find?query={}&{options}", server.id_of("photos/2.png"));
    let flags = "--region 40,30,150,120 --scan never --color strict --min-score 0.5 -k 1";
    assert_eq!(
        lines(&server.post(&route, &[]).json()["results"]),
        printed(&scratch, &format!("find photos/2.png photos {flags}"))
    );
}

#[test]
fn similar_answers_as_the_command_line_does() {
    let (scratch, server) = served();
    let [liked, unliked] = ["photos/3.png", "photos/0.png"].map(|path| server.id_of(path));
    let feedback = format!("like={liked}&unlike={unliked}");
    let cases = [
        ("", ""),
        ("limit=2&metric=l2", "-k 2 --metric l2"),
        (&feedback, "--like photos/3.png --unlike photos/0.png"),
        ("weights=00%3D0.9,01%3D0.1&moves=translate", "--weights 00=0.9,01=0.1 --moves translate"),
        ("region=0,0,80,60&within=nodes", "--region 0,0,80,60 --within=nodes"),
        (
            "preset=lu&tree=quin&depth=1&filter=paper",
            "--preset lu --tree quin --depth 1 --filter paper",
        ),
        ("feature=mean&feature=lbp", "--feature mean --feature lbp"),
        ("within=exact&limit=1", "--within -k 1"),
        ("", ""),
    ];
    for (options, flags) in cases {
        let route = format!("api/similar?name=piece.png&{options}");
        let answer = server.post(&route, &scratch.read("piece.png")).json();
        let expected = printed(&scratch, &format!("similar piece.png photos {flags}"));
        assert_eq!(lines(&answer["results"]), expected, "{options}");
    }
}

#[test]
fn dupes_answers_as_the_command_line_does() {
    let (scratch, server) = served();
    server.id_of("photos/1.png");
    scratch.write("photos/piece.png", scratch.read("piece.png"));
    let answer = server.post("api/dupes?min_shared=0.5", &[]).json();
    let [group] = &answer["groups"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!(lines(&group["pairs"]), printed(&scratch, "dupes photos --min-shared 0.5"));
    let [whole, piece] = ["photos/1.png", "photos/piece.png"].map(|path| server.id_of(path));
    assert_eq!([&group["files"][0]["id"], &group["pairs"][0]["id"]], [&whole; 2]);
    assert_eq!([&group["files"][1]["id"], &group["pairs"][0]["query_id"]], [&piece; 2]);
}

#[test]
fn a_saved_measure_gives_the_same_distance_on_the_command_line() {
    let (scratch, server) = served();
    let options = "preset=jomier&depth=1&weights=00%3D1,03%3D0.5";
    let measure = server.get(&format!("api/measure?{options}")).json();
    assert_eq!(measure["weights"], json!([0.0, 1.0, 0.0, 0.0, 0.5]));
    scratch.write("saved.toml", measure["toml"].as_str().unwrap());
    let [a, b] = ["photos/0.png", "photos/1.png"].map(|path| server.id_of(path));
    assert_eq!(
        [server.get(&format!("api/distance?a={a}&b={b}&{options}")).json()],
        *printed(&scratch, "distance photos/0.png photos/1.png --measure saved.toml")
    );
    assert!(server.get(&format!("api/heat-map?a={a}&b={b}")).picture().width() > 320);
}

#[test]
fn pictures_are_shrunk_cut_and_aligned() {
    let (scratch, server) = served();
    let id = server.id_of("photos/1.png");
    let small = server.get(&format!("api/picture?id={id}&side=80"));
    assert_eq!(small.picture().dimensions(), (80, 60));
    assert_eq!([small.header("picture-width"), small.header("picture-height")], ["320", "240"]);

    let piece = image::open(scratch.path("piece.png")).unwrap().to_rgb8();
    let cut = server.get(&format!("api/picture?id={id}&region=100,60,160,120"));
    assert_eq!(cut.picture().to_rgb8(), piece);

    let turned = image::imageops::rotate90(&piece);
    scratch.save("turned.png", &turned);
    let hit = server.post("api/find", &scratch.read("turned.png")).json()["results"][0].to_string();
    let hit: String = form_urlencoded::byte_serialize(hit.as_bytes()).collect();
    let aligned = server.get(&format!("api/aligned?id={id}&side=160&hit={hit}")).picture();
    assert_eq!(aligned.dimensions(), turned.dimensions());
    let pairs = aligned.to_rgb8().into_vec().into_iter().zip(turned.iter());
    let error: usize = pairs.map(|(a, &b)| usize::from(a.abs_diff(b))).sum();
    assert!(error < 3 * turned.len(), "a mean error of {}", error / turned.len());
}

#[test]
fn content_comes_in_ranges_and_is_typed_by_what_it_holds() {
    let scratch = collection();
    let bytes = scratch.read("piece.png");
    scratch.write("photos/page.html", &bytes);
    let server = Server::start(&scratch, &["photos"]);
    let route = format!("api/content?id={}", server.id_of("photos/page.html"));
    let whole = server.get(&route);
    assert_eq!((whole.header("content-type"), &whole.body), ("image/png", &bytes));
    let part = server.send("GET", &server.under(&route), &[("Range", "bytes=10-19")], &[]);
    assert_eq!((part.status, &part.body[..]), (206, &bytes[10..20]));
}

#[test]
fn files_are_listed_in_batches_and_filtered() {
    let (_scratch, server) = served();
    let listed = |options: &str| {
        let answer = server.get(&format!("api/files?{options}")).json();
        let paths: Vec<_> =
            answer["files"].as_array().unwrap().iter().map(|f| &f["path"]).collect();
        json!([answer["total"], paths])
    };
    assert_eq!(listed("offset=1&limit=2"), json!([4, ["photos/1.png", "photos/2.png"]]));
    assert_eq!(listed("name=3.PNG&kind=picture"), json!([1, ["photos/3.png"]]));
    assert_eq!(listed("kind=sound"), json!([0, []]));
}

#[test]
fn an_update_takes_up_new_changed_and_deleted_files() {
    let (scratch, server) = served();
    let [edited, deleted] = ["photos/2.png", "photos/3.png"].map(|path| server.id_of(path));
    let nearest = || server.post("api/similar?limit=1", &scratch.read("piece.png")).json();
    nearest();
    let before = server.get("api/status").json();
    assert_eq!(server.post("api/update", &[]).json()["revision"], before["revision"]);

    scratch.write("photos/2.png", scratch.read("piece.png"));
    scratch.write("photos/broken.jpg", "<html>");
    std::fs::remove_file(scratch.path("photos/3.png")).unwrap();
    server.get(&format!("api/content?id={edited}")).fails(409, "changed since it was indexed");
    let after = server.post("api/update", &[]).json();
    assert_ne!(after["revision"], before["revision"]);
    assert_eq!(after["files"]["picture"], 3);
    assert!(after["notices"].to_string().contains("broken.jpg"), "{after}");
    for id in [edited, deleted] {
        server.get(&format!("api/content?id={id}")).fails(404, "no such file");
    }
    assert_eq!(nearest()["results"][0]["id"], server.id_of("photos/2.png"));
}

#[test]
fn a_file_that_another_process_indexed_gets_an_id() {
    let (scratch, server) = served();
    server.id_of("photos/1.png");
    scratch.write("photos/copy.png", scratch.read("photos/1.png"));
    scratch.run(&["index", "photos"]).exits(0);
    let answer = server.post("api/find", &scratch.read("piece.png")).json();
    assert_eq!(answer["results"][1]["id"], server.id_of("photos/copy.png"));
}

#[test]
fn only_the_printed_address_on_loopback_is_answered() {
    let (_scratch, server) = served();
    assert!(server.host.starts_with("127.0.0.1:") && server.token.len() == 32);
    let wrong = format!("/{}/api/status", "0".repeat(32));
    let short = format!("/{}/api/status", &server.token[..31]);
    for path in ["/", "/api/status", "//api/status", "/js/main.js", &wrong, &short] {
        let refusal = server.send("GET", path, &[], &[]);
        refusal.fails(403, "whole address");
        assert!(!refusal.text().contains(&server.token));
    }
    let status =
        |name, value| server.send("GET", &server.under("api/status"), &[(name, value)], &[]);
    for host in ["example.test", "127.0.0.1.example.test", "localhost.example.test:80", ""] {
        status("Host", host).fails(403, "Host");
    }
    for origin in ["http://example.test", "null", "http://127.0.0.1:1"] {
        status("Origin", origin).fails(403, "other sites");
    }
    let own = format!("http://{}", server.host);
    assert_eq!(
        [status("Origin", &own).status, status("Host", "localhost:8080").status],
        [200, 200]
    );

    let page = server.get("");
    assert!(page.header("content-security-policy").starts_with("default-src 'self'"));
    assert_eq!(page.header("x-content-type-options"), "nosniff");
    let bare = server.send("GET", &format!("/{}", server.token), &[], &[]);
    assert_eq!((bare.status, bare.header("location")), (307, &*server.under("")));
}

#[test]
fn only_files_in_scope_are_served_and_only_by_id() {
    let scratch = collection();
    scratch.save("private/secret.png", &photo(9, 320, 240));
    scratch.run(&["index", "photos", "private"]).exits(0);
    let everything = Server::start(&scratch, &[]);
    let secret = everything.id_of(scratch.path("private/secret.png").to_str().unwrap());
    let server = Server::start(&scratch, &["photos"]);
    assert_ne!(server.token, everything.token);
    for id in [&*secret, "photos/0.png", "../piece.png", "0", ""] {
        for route in ["file", "content", "picture"] {
            server.get(&format!("api/{route}?id={id}")).fails(404, "no such file");
        }
    }
    for route in ["photos/0.png", "../piece.png", "js/../../piece.png", "api/none"] {
        server.get(route).fails(404, "no such route");
    }
    let found = server.post("api/find", &scratch.read("private/secret.png")).json();
    assert_eq!(found["results"], json!([]));
}

#[test]
fn bad_requests_are_told_why() {
    let (scratch, server) = served();
    let id = server.id_of("photos/0.png");
    let piece = scratch.read("piece.png");
    server.post("api/find", &[]).fails(400, "query=ID");
    server.post(&format!("api/find?query={id}"), &piece).fails(400, "either");
    server.post("api/find?limt=1", &piece).fails(400, "unknown option \"limt\"");
    server.post("api/find?limit=1&limit=2", &piece).fails(400, "more than once");
    server.post("api/find?region=1,2", &piece).fails(400, "not a region");
    server.post("api/similar?preset=none", &piece).fails(400, "jomier");
    server.post("api/similar?depth=99", &piece).fails(400, "too deep");
    server.post("api/upload?name=notes.txt", b"just some text").fails(415, "notes.txt");
    server.get("api/find").fails(405, "POST");
    server.get(&format!("api/picture?id={id}&side=100000")).fails(400, "side");
    server.get(&format!("api/picture?id={id}&page=2")).fails(400, "no page 2");
    server.get(&format!("api/picture?id={id}&region=300,0,50,50")).fails(400, "300");
    server.get(&format!("api/aligned?id={id}&hit=1")).fails(400, "hit");
    scratch.save("blank.png", &RgbImage::from_pixel(99, 99, Rgb([0, 0, 255])));
    server.post("api/find", &scratch.read("blank.png")).fails(422, "too little detail");
    for route in ["api/upload", "api/find"] {
        let huge = [("Content-Length", "300000000")];
        server.send("POST", &server.under(route), &huge, &[]).fails(413, "256 MiB");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_keeps_its_bytes() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    scratch.save(std::ffi::OsStr::from_bytes(b"d/\xe9\n.png"), &photo(0, 64, 48));
    let server = Server::start(&scratch, &["d"]);
    let file = &server.get("api/files").json()["files"][0];
    assert_eq!(file["path_base64"], "ZC/pCi5wbmc=");
    let route = format!("api/picture?id={}", file["id"].as_str().unwrap());
    assert_eq!(server.get(&route).picture().dimensions(), (64, 48));
}

#[test]
fn sixteen_clients_at_once_get_the_same_answers() {
    let (scratch, server) = served();
    let piece = scratch.read("piece.png");
    let client = || {
        let results = |route| server.post(route, &piece).json()["results"].to_string();
        let answers = [results("api/similar"), results("api/find")];
        server.post("api/update", &[]).json();
        answers
    };
    let answers: BTreeSet<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..16).map(|_| scope.spawn(client)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(answers.len(), 1, "{answers:#?}");
    assert!(answers.first().unwrap().iter().all(|answer| answer.contains("photos/1.png")));
}

#[test]
fn every_file_of_the_page_is_compiled_in() {
    let (_scratch, server) = served();
    let web = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
    for folder in ["css", "js"] {
        for entry in web.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{folder}/{}", entry.file_name().display());
            if name.ends_with(folder) {
                assert_eq!(server.get(&name).body, std::fs::read(entry.path()).unwrap(), "{name}");
            }
        }
    }
}

#[test]
fn it_does_not_start_without_files_or_on_a_taken_port() {
    let (scratch, server) = served();
    let port = server.host.rsplit(':').next().unwrap();
    scratch.run(&["serve", "photos", "--port", port]).exits(2).says("cannot listen on port");
    scratch.run(&["serve", "missing"]).exits(2).says("missing");
    Scratch::new().run(&["serve"]).exits(2).says("inpic index");
}
