//! Real attestations, against the trust root that is built in. Their archives are downloaded by name.

use std::{fs, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sigstore_verify::trust_root::SIGSTORE_PRODUCTION_TRUSTED_ROOT;

use crate::support::{App, findings};

/// A real release, and JSON pointers into its attestations.
struct Sample {
    spec: &'static str,
    file: &'static str,
    payload: &'static str,
    signature: &'static str,
    certificate: &'static str,
    log_entries: &'static str,
    version: &'static str,
}

const SDIST: &str = "pypi_attestations-0.0.19.tar.gz";
const NPM: Sample = Sample {
    spec: "sigstore@0.4.0",
    file: "sigstore-0.4.0.attestations.json",
    payload: "/attestations/0/bundle/dsseEnvelope/payload",
    signature: "/attestations/0/bundle/dsseEnvelope/signatures/0/sig",
    certificate: "/attestations/0/bundle/verificationMaterial/x509CertificateChain/certificates/0/rawBytes",
    log_entries: "/attestations/0/bundle/verificationMaterial/tlogEntries",
    version: "/attestations/0/bundle/mediaType",
};
const PYPI: Sample = Sample {
    spec: "pypi:pypi-attestations@0.0.19__sdist",
    file: "pypi_attestations-0.0.19.tar.gz.provenance",
    payload: "/attestation_bundles/0/attestations/0/envelope/statement",
    signature: "/attestation_bundles/0/attestations/0/envelope/signature",
    certificate: "/attestation_bundles/0/attestations/0/verification_material/certificate",
    log_entries: "/attestation_bundles/0/attestations/0/verification_material/transparency_entries",
    version: "/attestation_bundles/0/attestations/0/version",
};

impl Sample {
    fn download(&self) -> Vec<u8> {
        let data = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_shipdiff"));
        command.args(["diff", self.spec, self.spec, "--format", "json"]).env("SHIPDIFF_DATA_DIR", data.path());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::read(fs::read_dir(data.path().join("blobs/archives")).unwrap().next().unwrap().unwrap().path()).unwrap()
    }

    /// Serves both from a new registry on loopback, and gives the release's provenance.
    fn check(&self, archive: &[u8], reply: &Value, root: Option<&Value>) -> Value {
        let mut app = App::on_a_folder();
        if self.spec == NPM.spec {
            app.registry.publish_tarball("sigstore", "0.4.0", json!({}), archive.to_vec());
            app.registry.edit("/sigstore", |page| {
                page["versions"]["0.4.0"]["dist"]["attestations"] = json!({"url": "/attestations"});
            });
        } else {
            app.registry.upload("pypi-attestations", SDIST, archive.to_vec());
            app.registry
                .edit("/simple/pypi-attestations/", |page| page["files"][0]["provenance"] = "/attestations".into());
        }
        app.registry.edit("/attestations", |served| *served = reply.clone());
        if let Some(root) = root {
            app.write("project/root.json", root.to_string());
            app.set("SHIPDIFF_TRUST_ROOT", "root.json");
        }
        let mut json = app.run(&format!("diff {0} {0} --format json", self.spec)).json();
        let provenance = json["to"]["provenance"].take();
        assert_eq!(findings(&json).contains(&"high trust-change".into()), provenance["status"] == "failed");
        provenance
    }

    fn holds_and_fails(&self, expected: [&str; 3]) {
        let Some(folder) = std::env::var_os("SHIPDIFF_TEST_ATTESTATIONS") else {
            return eprintln!("skipped: SHIPDIFF_TEST_ATTESTATIONS is not set");
        };
        let reply: Value = serde_json::from_slice(&fs::read(Path::new(&folder).join(self.file)).unwrap()).unwrap();
        let archive = self.download();
        let verified = self.check(&archive, &reply, None);
        assert_eq!(verified["status"], "verified", "{verified}");
        assert_eq!(["repository", "commit", "workflow"].map(|field| &verified[field]), expected);

        let outcome = |archive: &[u8], reply: &Value, root| {
            let provenance = self.check(archive, reply, root);
            format!("{} {}", provenance["status"], provenance["cause"]).replace('"', "")
        };
        let with = |pointer: &str, value: Value| {
            let mut reply = reply.clone();
            *reply.pointer_mut(pointer).unwrap() = value;
            reply
        };
        let flipped = |pointer: &str| {
            let mut bytes = BASE64_STANDARD.decode(reply.pointer(pointer).unwrap().as_str().unwrap()).unwrap();
            let index = bytes.len() - 4;
            bytes[index] ^= 1;
            with(pointer, BASE64_STANDARD.encode(bytes).into())
        };
        for (changed, expected) in [
            (flipped(self.payload), "failed changed-payload"),
            (flipped(self.signature), "failed changed-signature"),
            (flipped(self.certificate), "failed bad-certificate"),
            (with(self.log_entries, json!([])), "failed missing-log-entry"),
            (flipped(&format!("{}/0/inclusionPromise/signedEntryTimestamp", self.log_entries)), "failed bad-log-entry"),
            (with(self.version, 9.into()), "unverifiable unknown-format"),
        ] {
            assert_eq!(outcome(&archive, &changed, None), expected);
        }

        let root_without = |part: &str| {
            let mut root: Value = serde_json::from_str(SIGSTORE_PRODUCTION_TRUSTED_ROOT).unwrap();
            root[part] = json!([]);
            root
        };
        let roots = ["tlogs", "ctlogs", "certificateAuthorities"].map(root_without);
        for (root, cause) in roots.iter().zip(["unknown-log", "unknown-log", "unknown-authority"]) {
            assert_eq!(outcome(&archive, &reply, Some(root)), format!("unverifiable {cause}"));
        }
        // The time in its gzip header makes it another archive with the same files.
        let mut other = archive.clone();
        other[4] ^= 1;
        for root in [None, Some(&roots[0])] {
            assert_eq!(outcome(&other, &reply, root), "failed other-archive");
        }
    }
}

#[test]
fn a_real_attestation_of_npm() {
    NPM.holds_and_fails([
        "https://github.com/sigstore/sigstore-js",
        "8a2ee2fd20dda58ffa4a8d808a65cb1e04711c03",
        ".github/workflows/publish.yml",
    ]);
}

#[test]
fn a_real_attestation_of_pypi() {
    PYPI.holds_and_fails([
        "https://github.com/trailofbits/pypi-attestations",
        "08802efe1f8e5fec4ad842d6b8ce97656092ee72",
        ".github/workflows/release.yml",
    ]);
}
