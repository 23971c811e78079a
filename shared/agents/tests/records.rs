//! What every record must say, beyond what the compiler asks for.

use std::path::{Path, PathBuf};

use hf_agents::{ALL, Conversations, Credential, Setup, by_name, by_program, login_stores};

fn home(name: &str) -> Option<PathBuf> {
    (name == "HOME").then(|| "/h".into())
}

#[test]
fn no_part_that_matters_for_safety_is_left_empty() {
    for agent in ALL {
        let name = agent.name;
        assert!(std::ptr::eq(by_name(name).unwrap(), *agent), "{name}");
        assert!(std::ptr::eq(by_program(format!("/bin/{}", agent.program)).unwrap(), *agent));
        assert!(!agent.obeyed.is_empty(), "{name} obeys nothing in a workspace");
        assert!(!agent.login_stores.is_empty(), "{name} has no logins to hide");
        assert!(!agent.settings.is_empty() && !agent.variables.is_empty(), "{name}");
        for file in agent.hook_files {
            let covers = |glob: &&str| file.starts_with(glob.trim_end_matches('*'));
            assert!(agent.obeyed.iter().any(covers), "{file} can be written");
        }
        let place = match &agent.conversations {
            Conversations::Files(files) => files.place,
            Conversations::Database(database) => database.place,
        };
        let holds =
            |folder: &hf_agents::Folder| place.relative().starts_with(folder.place.relative());
        assert!(agent.folders.iter().any(holds), "{name}'s conversations are in no folder");
    }
}

#[test]
fn every_login_file_is_a_store_that_sandboxes_hide() {
    let stores = login_stores(home);
    for agent in ALL {
        let setup =
            Setup { environment: [("HOME".into(), "/h".into())].into(), ..Setup::default() };
        let logins = (agent.logins)(&setup);
        assert!(logins.iter().any(|login| !login.routes.is_empty()), "{}", agent.name);
        for login in logins {
            if let Credential::File(file) = login.credential {
                let path = setup.path(file.place).unwrap();
                assert!(stores.iter().any(|store| path.starts_with(store)), "{path:?}");
            }
        }
    }
}

#[test]
fn a_moved_login_is_a_store_in_both_places() {
    for agent in ALL {
        let variable = agent.login_stores[0].variable;
        let stores =
            login_stores(|name| home(name).or((name == variable).then(|| "/moved".into())));
        assert!(stores.iter().any(|store| store.starts_with("/moved")), "{variable}");
        assert!(stores.contains(&Path::new("/h").join(agent.login_stores[0].relative())));
    }
}
