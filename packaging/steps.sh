# shellcheck shell=bash
# The steps of ./dev that install and package, and the one that guards the library's ABI.

# install_build PREFIX LIBDIR [MESON_INSTALL_OPTION...]
install_build() {
    need_packages build
    build_variant build
    quietly meson configure build "--prefix=$1" "--libdir=$2"
    build_variant build
    quietly meson install -C build --no-rebuild "${@:3}"
}

# The nearest folder above the path that exists, or the path itself.
existing_part() {
    local path=$1
    until [[ -e $path ]]; do path=$(dirname "$path"); done
    echo "$path"
}

step_install() {
    local prefix=/usr/local
    case "$#:${1:-}" in
    0:) ;;
    1:--prefix=?*) prefix=${1#*=} ;;
    2:--prefix) prefix=$2 ;;
    *) die "usage: ./dev install [--prefix DIR]" ;;
    esac
    prefix=$(cd "${caller:?}" && realpath -ms -- "${prefix/#\~\//$HOME/}")
    [[ -z ${DESTDIR:-} ]] || DESTDIR=$(cd "$caller" && realpath -ms -- "$DESTDIR")
    [[ -w $(existing_part "${DESTDIR:-}$prefix") ]] ||
        die "cannot write to $prefix; use sudo, or --prefix ~/.local"
    install_build "$prefix" lib
    echo "installed ${DESTDIR:-}$prefix/bin/pmuscope"
    echo "to build with the library: export PKG_CONFIG_PATH=$prefix/lib/pkgconfig"
}

# dpkg-shlibdeps insists on running in a source package.
library_dependencies() (
    cd "$1" || exit
    mkdir debian
    touch debian/control
    dpkg-shlibdeps -O -Sroot root/usr/bin/pmuscope root/usr/lib/*/libpmuscope.so.*.*.* |
        sed -n 's/^shlibs:Depends=//p'
)

# build_debian_package VERSION FOLDER
build_debian_package() (
    local version=$1 work stage depends
    umask 022
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    stage=$work/root
    install_build /usr "lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" --destdir "$stage"
    strip --strip-unneeded "$stage/usr/bin/pmuscope" "$stage"/usr/lib/*/libpmuscope.so.*.*.*
    strip --strip-debug "$stage"/usr/lib/*/libpmuscope.a
    chmod 644 "$stage"/usr/lib/*/libpmuscope.so.*.*.*
    gzip -9n "$stage"/usr/share/man/man1/*
    mv "$stage"/usr/share/doc/pmuscope/{LICENSE,copyright}
    cat packaging/debian/notice >>"$stage/usr/share/doc/pmuscope/copyright"

    mkdir "$stage/DEBIAN"
    depends=$(library_dependencies "$work")
    sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
        -e "s/@SIZE@/$(du -sk "$stage/usr" | cut -f1)/; s/@DEPENDS@/$depends/" \
        packaging/debian/control >"$stage/DEBIAN/control"
    echo "activate-noawait ldconfig" >"$stage/DEBIAN/triggers"
    echo "libpmuscope ${version%%.*} pmuscope (>= $version)" >"$stage/DEBIAN/shlibs"
    (cd "$stage" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
    quietly dpkg-deb --root-owner-group --build "$stage" "$2"
)

step_package() {
    (($# == 0)) || die "usage: ./dev package"
    need_packages build package
    build_variant build
    local version folder=build/packages
    version=$(build/pmuscope --version | cut -d' ' -f2)
    rm -rf "$folder"
    mkdir "$folder"
    build_debian_package "$version" "$folder"
    if [[ -e .git ]]; then
        git diff --quiet HEAD || echo "dev: the source archive lacks uncommitted changes" >&2
        git archive --prefix "pmuscope-$version/" -o "$folder/pmuscope-$version.tar.gz" HEAD
    else
        echo "dev: this is no git checkout, so no source archive is made" >&2
    fi
    printf '%s\n' "$folder"/*
}

step_abi() {
    need_packages build test
    build_variant build
    packaging/abi/check.sh "$@"
}
